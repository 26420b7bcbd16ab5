import cv2
import numpy as np
import PIL.Image
import pytest
from foreign_files import fff_block, radiometric_jpeg

from yolo_cr_ros import InputError
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.thermal.images import list_images, read_image


@pytest.fixture(scope="module")
def stack(street):
    return np.array([frame.image[150:390, 160:480] for frame in street[:10]])


def images(path):
    return [frame.image for frame in open_source(path)]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_every_page_of_a_tiff(tmp_path, stack, dtype):
    cv2.imwritemulti(str(tmp_path / "a.tiff"), list(stack.astype(dtype)))
    if cv2.imread(str(tmp_path / "a.tiff"), cv2.IMREAD_UNCHANGED).dtype != dtype:
        pytest.skip("this OpenCV cannot write that depth")
    frames = list(open_source(tmp_path))
    np.testing.assert_array_equal([frame.image for frame in frames], stack.astype(dtype))
    assert [frame.page for frame in frames] == list(range(10))
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / "a.tiff")


def test_pages_of_three_channels_keep_their_depth(tmp_path, stack):
    cv2.imwritemulti(str(tmp_path / "a.tiff"), [np.dstack([page] * 3) for page in stack])
    np.testing.assert_array_equal(np.array(images(tmp_path))[..., 1], stack)


def test_a_cut_off_tiff_keeps_its_first_pages_and_says_so(tmp_path, stack):
    first, *rest = map(PIL.Image.fromarray, stack)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[: stack.nbytes * 55 // 100])
    source = open_source(tmp_path / "a.tif")
    np.testing.assert_array_equal([frame.image for frame in source], stack[:5])
    assert source.problems["frames skipped"]


@pytest.mark.parametrize(
    "stored",
    [
        lambda stack: stack,
        lambda stack: stack.astype(">u2"),
        lambda stack: np.asfortranarray(stack.astype(np.float32)),
        lambda stack: stack[..., None],
        lambda stack: stack[:, None],
    ],
)
def test_every_frame_of_an_array(tmp_path, stack, stored):
    np.save(tmp_path / "a.npy", stored(stack))
    np.testing.assert_array_equal(np.squeeze(images(tmp_path / "a.npy")), stack)
    np.save(tmp_path / "a.npy", stack[0])
    np.testing.assert_array_equal(images(tmp_path / "a.npy"), stack[:1])


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.eye(3), r"\(3, 3\) is not frames"),
        (np.zeros((240, 320, 40)), r"\(frames, rows, columns\)"),
        (np.zeros(7), "is not frames"),
        (np.array([{}, {}]), "not a whole array of numbers"),
    ],
)
def test_other_arrays_are_refused(tmp_path, array, reason):
    np.save(tmp_path / "a.npy", array)
    source = open_source(tmp_path)
    assert not list(source)
    with pytest.raises(InputError, match=reason):
        raise source.nothing_usable()


@pytest.mark.parametrize("packing", ["plain", "png"])
def test_a_radiometric_jpeg_gives_its_counts(tmp_path, stack, packing):
    path = tmp_path / "a.jpg"
    path.write_bytes(radiometric_jpeg(stack[0], packing, (240, 320)))
    np.testing.assert_array_equal([*images(path), read_image(path)], [stack[0]] * 2)
    path.write_bytes(radiometric_jpeg(stack[0], packing, (480, 640)))
    np.testing.assert_array_equal(images(path), stack[:1])
    assert read_image(path).shape[:2] == (480, 640), "labels are drawn on the picture"


@pytest.mark.parametrize(
    ("name", "packing", "order"), [("a.seq", "plain", "<"), ("A.CSQ", "jpeg-ls", ">")]
)
def test_a_flir_sequence_goes_on_past_damage(tmp_path, stack, name, packing, order):
    blocks = [fff_block(counts, packing, 40 * n, order) for n, counts in enumerate(stack[:4])]
    blocks[1] = blocks[1][:1038] + bytes(4) + blocks[1][1042:]  # the frame's size
    (tmp_path / name).write_bytes(b"".join(blocks))
    source = open_source(tmp_path / name)
    frames = list(source)
    np.testing.assert_array_equal([frame.image for frame in frames], stack[[0, 2, 3]])
    assert [frame.stamp_ns - frames[0].stamp_ns for frame in frames] == [0, 8 * 10**7, 12 * 10**7]
    assert source.problems["frames skipped"] == 1


def test_another_makers_seq_is_told_how_to_convert(tmp_path):
    (tmp_path / "a.seq").write_bytes(b"Norpix seq" * 99)
    with pytest.raises(InputError, match="convert it to 16-bit TIFFs"):
        open_source(tmp_path / "a.seq")


def test_linked_folders_are_read_once_and_links_upwards_not_at_all(tmp_path):
    for name in ("set/z", "set/.store", "elsewhere", "neighbour"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.png").touch()
    links = {
        "set/alias": "set/z",
        "set/kept": "set/.store",
        "set/linked": "elsewhere",
        "set/up": ".",
        "set/loop": "set/loop",
        "elsewhere/back": "set",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    expected = [tmp_path / "set" / name / "1.png" for name in ("kept", "linked", "z")]
    assert list_images(tmp_path / "set") == expected
