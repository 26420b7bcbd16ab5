import os
import time
from dataclasses import replace

from yolo_cr_ros.backends import cache


def test_only_a_change_of_meaning_changes_the_key(detector):
    plain = cache.without_comments("def f(x):\n    return x + 1\n")
    explained = '"""Sums."""\n\n\ndef f(\n    x,\n):\n    """Adds."""\n    return x + 1  # one\n'
    assert cache.without_comments(explained) == plain
    assert cache.without_comments("def f(x):\n    return x + 2\n") != plain
    renamed = replace(detector.checkpoint, classes=detector.checkpoint.classes[::-1])
    assert cache.model_key(renamed) != cache.model_key(detector.checkpoint)


def test_the_models_used_longest_ago_are_evicted_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = cache.cache_folder()

    def add(model, days_ago):
        cache.cached(f"{model:032x}-int8.bin", lambda: b"model")
        (folder / f"tensorrt-{model:032x}-640x512").mkdir()
        for entry in folder.glob(f"*{model:032x}*"):
            os.utime(entry, (time.time() - days_ago * 86400,) * 2)

    def kept():
        return [model for model in range(20) if any(folder.glob(f"*{model:032x}*"))]

    add(0, cache.DAYS_KEPT + 1)
    (folder / "notes.txt").touch()
    os.utime(folder / "notes.txt", (0, 0))
    add(1, 20)
    assert kept() == [1]
    for model in range(2, cache.MODELS_KEPT + 1):
        add(model, 20 - model)
    assert cache.cached(f"{1:032x}-int8.bin", lambda: b"made again") == b"model"
    add(19, 0)
    assert kept() == [1, *range(3, cache.MODELS_KEPT + 1), 19]
    assert (folder / "notes.txt").exists()
