"""Features that the user already holds, in a detector's place in the DAG."""

from pathlib import Path

from ..config.cache_keys import code_hash
from ..config.named_files import hash_named_files
from ..imports.feature_files import with_cocobu_boxes
from ..imports.job import ImportSettings, import_features
from ..store.feature_cache import FeatureCache, keep_if_undamaged, link_store


class Settings(ImportSettings):
    def build(self, out: Path) -> None:
        """Imports through the feature cache, so that projects and experiments share one copy."""
        values = self.model_dump()
        with FeatureCache.open({"settings": values, "code": code_hash((self.source, "Settings"))}) as cache:
            files_read = {setting: with_cocobu_boxes(values[setting]) for setting in ("files", "genome_files")}
            cached = cache.path("whole", hash_named_files(values | files_read))
            if not keep_if_undamaged(cached):
                import_features(self, cached)
            link_store(cached, out)
