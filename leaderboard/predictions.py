"""The predictions that are kept beside a result, for viewing."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from leaderboard.result import Result
from leaderboard.store import predictions_path, result_path
from loaders.errors import PhytosegError
from loaders.scan import Prediction

CONFIDENCE_STEPS = 255


def pack_prediction(prediction: Prediction) -> bytes:
    """A compressed NPZ of about one byte a point. Confidence is rounded to 1/255."""
    arrays: dict[str, Any] = {
        "classes": np.array(json.dumps(prediction.class_organs)),
        "labels": prediction.labels.astype(np.min_scalar_type(-len(prediction.classes))),
        "confidence": np.rint(np.nan_to_num(prediction.confidence) * CONFIDENCE_STEPS).astype(np.uint8),
    }
    if prediction.instances is not None:
        arrays["instances"] = prediction.instances
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def load_prediction(result: Result, scan_id: str) -> Prediction | None:
    """One scan's prediction, in the model's own classes. None if the result was not made on this machine."""
    path = predictions_path(result_path(result))
    if not path.exists():
        return None
    position = [scan.id for scan in result.per_scan].index(scan_id)
    try:
        with zipfile.ZipFile(path) as archive:
            arrays = np.load(io.BytesIO(archive.read(f"{position}.npz")))
    except (zipfile.BadZipFile, KeyError) as error:
        raise PhytosegError(f"{path} is damaged. Run the evaluation again.") from error
    class_organs = json.loads(str(arrays["classes"]))
    confidence = arrays["confidence"].astype(np.float32) / CONFIDENCE_STEPS
    return Prediction(tuple(class_organs), arrays["labels"], confidence, arrays.get("instances"), class_organs)
