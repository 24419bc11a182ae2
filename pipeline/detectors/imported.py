"""Features that the user already holds, in a detector's place in the DAG."""

from pathlib import Path

from ..config.sources import fingerprint
from ..imports.job import ImportSettings, import_features
from ..io.files import hash_remembered
from ..store.feature_cache import Pool, is_sound, publish


class Settings(ImportSettings):
    def build(self, out: Path) -> None:
        """Imports through the pool, so that projects and experiments share one copy."""
        others = [Path(name).expanduser() for name in (self.classes, self.attributes, self.classifier) if name]
        paths = [*self.feature_files(), *filter(Path.is_file, others)]
        inputs = dict(zip(map(str, paths), hash_remembered(paths), strict=True))
        with Pool.hold({"settings": self.model_dump(), "code": fingerprint(self.source)}) as pool:
            if not is_sound(whole := pool.path("whole", inputs)):
                import_features(self, whole)
            publish(whole, out)
