# Where the published data sets come from. Each is downloaded when first needed, into LAT_CACHE.
# To use a copy that you have, set its `path` to the folder that holds the unpacked files, at any depth.
# A URL's `#bytes` and `#sha256` are checked.
coco_train2014:
  path: null
  urls:
    - http://images.cocodataset.org/zips/train2014.zip#bytes=13510573713&sha256=ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775
coco_val2014:
  path: null
  urls:
    - http://images.cocodataset.org/zips/val2014.zip#bytes=6645013297&sha256=fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0
  single: http://images.cocodataset.org/val2014 # coco_mini takes its images from here, one by one
coco_test2015:
  path: null
  urls:
    - http://images.cocodataset.org/zips/test2015.zip#bytes=13270587935&sha256=1a2aa896b81140a850a78fa8bff07d455698d2abf364ff05721763458a8101ca
coco_annotations:
  path: null
  urls:
    - http://images.cocodataset.org/annotations/annotations_trainval2014.zip#bytes=252872794&sha256=031296bbc80c45a1d1f76bf9a90ead27e94e99ec629208449507a4917a3bf009
karpathy:
  path: null
  urls:
    - https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip#bytes=36745453&sha256=4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817
vqa_v2:
  path: null
  urls:
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/v2_Questions_Train_mscoco.zip#bytes=7239401&sha256=05a64b6e2582d06d7585f5429674a9a33851878be1bff9f8668cdcf792df611e
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/v2_Questions_Val_mscoco.zip#bytes=3494929&sha256=e71f6c5c3e97a51d050f28243e262b28cd0c48d11a6b4632d769d30d3f93222a
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/v2_Annotations_Train_mscoco.zip#bytes=21708861&sha256=fb101bcefe91422c543c2bb6d70af11eb3119d0ff745ae283d09acdf66250853
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/v2_Annotations_Val_mscoco.zip#bytes=10518930&sha256=0caae7c8d1dafd852727f5ac046bc1efca9b72026bd6ffa34fc489f3a7b3291e
vqa_v2_test:
  path: null
  urls:
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/v2_Questions_Test_mscoco.zip#sha256=982e2e687a86514b78ea83af356d151976c5e3fb4168a29ca543610574082ad7
vqa_v1:
  path: null
  urls:
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/Questions_Train_mscoco.zip#sha256=c3b2bb6155528eeae95e0a914af394d6f0d98f8f2b51012c44b27778e1a96707
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/Questions_Val_mscoco.zip#sha256=e8839be5de2d711989bf0adc82e6717d1ce307d27c9b1dfb0abf413b79a5d4d0
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/Annotations_Train_mscoco.zip#sha256=a5f5f97c162a4ad44896be08bac6deaa258aa3fec281afcc84fe85ae44cb1ebc
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/Annotations_Val_mscoco.zip#sha256=29377c35186d90aeab3e61bdad890f51215d1f88b700bd22ef19004d73bf284f
vqa_v1_test:
  path: null
  urls:
    - https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa/Questions_Test_mscoco.zip#sha256=bd080c297fc863bf8258caa4864d3b5afab29373375a6637f8546338291e28c0
genome:
  path: null
  urls:
    - https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/image_data.json.zip#bytes=1780854
    - https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/question_answers.json.zip#bytes=24776315
genome_objects:
  path: null
  urls:
    - https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/objects.json.zip
genome_images:
  path: null
  urls:
    - https://cs.stanford.edu/people/rak248/VG_100K_2/images.zip#bytes=9731705982
    - https://cs.stanford.edu/people/rak248/VG_100K_2/images2.zip#bytes=5471658058
howmanyqa:
  path: null
  urls:
    - https://raw.githubusercontent.com/manoja328/TallyQA_dataset/46cdc649ec79c3dcc2720ff227ad07d7ee51da6f/HowMany-QA.zip#bytes=350775&sha256=52e63d40926c322f979b3016dd39e2d7879867dda3196ed7f7bb95a631a8126f
tallyqa:
  path: null
  urls:
    - https://raw.githubusercontent.com/manoja328/TallyQA_dataset/46cdc649ec79c3dcc2720ff227ad07d7ee51da6f/tallyqa.zip
cocoqa:
  path: null
  urls:
    - http://www.cs.toronto.edu/~mren/imageqa/data/cocoqa/cocoqa-2015-05-17.zip
