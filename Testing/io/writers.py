"""A scan saved as NIfTI, NRRD, Bruker or Varian, by other libraries or from the format's description."""

import importlib
from contextlib import suppress

import nibabel as nib
import nrrd
import numpy as np

from cordseg.image import DiffusionImage
from cordseg.io.formats import stem
from Testing.io.scans import directions_of, unit_axes

TO_LPS = np.diag([-1.0, -1.0, 1.0])

# brukerapi runs its recipes with bare builtins, where PySide6's import hook, in the test host, aborts the process.
with suppress(ImportError):
    from brukerapi.dataset import RECIPE_EVAL_NAMESPACE

    RECIPE_EVAL_NAMESPACE["__builtins__"] = {"__import__": importlib.__import__}


def fsl_directions(image):
    """Along the voxel axes, as seen in radiological order."""
    directions = directions_of(image) @ unit_axes(image)
    if np.linalg.det(image.to_ras) > 0:
        directions[:, 0] *= -1
    return directions


def patch(path, offset, values):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(values))


def write_nifti(image, path, dtype="f4", kind=nib.Nifti1Image, order="<", tables=True, change=None):
    saved = kind(image.voxels.astype(dtype), image.to_ras, kind.header_class(endianness=order), dtype=dtype)
    saved.set_qform(image.to_ras, 1)
    saved.set_sform(image.to_ras, 1)
    if change:
        change(saved.header)
    kind(saved.dataobj, None, saved.header).to_filename(path)
    if tables and isinstance(image, DiffusionImage):
        np.savetxt(path.with_name(f"{stem(path)}.bval"), image.b_values[None], "%g")
        np.savetxt(path.with_name(f"{stem(path)}.bvec"), fsl_directions(image).T, "%.8f")
    return path


def write_nrrd(image, path, dtype="f4", space="left-posterior-superior", frame=None, list_axis=3, **fields):
    signs = np.array([1 if word[0] in "ras" else -1 for word in space.split("-")])
    voxels, directions = image.voxels.astype(dtype), list(image.to_ras[:3, :3].T * signs)
    header = {"space": space, "space origin": image.to_ras[:3, 3] * signs}
    if isinstance(image, DiffusionImage):
        voxels = np.moveaxis(voxels, 3, list_axis)
        directions.insert(list_axis, np.full(3, np.nan))
        header["kinds"] = ["list" if axis == list_axis else "space" for axis in range(4)]
        gradients = directions_of(image) * signs * np.sqrt(image.b_values / image.b_values.max())[:, None]
        if frame is not None:
            header["measurement frame"], gradients = frame.T, gradients @ frame
        header |= {"modality": "DWMRI", "DWMRI_b-value": image.b_values.max()}
        header |= {f"DWMRI_gradient_{n:04d}": " ".join(map(str, row)) for n, row in enumerate(gradients)}
    nrrd.write(str(path), voxels, header | {"space directions": np.array(directions)} | fields, compression_level=1)
    return path


def _jcamp(path, values):
    lines = ["##TITLE=Parameter List", "##JCAMPDX=4.24", "##DATATYPE=Parameter Values"]
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            value = f"( {', '.join(map(str, value.shape))} )\n" + " ".join(map(str, value.ravel().tolist()))
        lines.append(f"##${name}={value}")
    path.write_text("\n".join([*lines, "##END=", ""]), newline="\n")


def write_bruker(image, folder, version=6, repetitions=1, volumes_first=False, **changes):
    """Each frame has its own slope. ParaVision 5 keeps the b-matrices only in `method`, along read, phase and slice."""
    voxels = np.tile(image.voxels.reshape(*image.shape, -1), repetitions)
    slices, volumes = image.shape[2], voxels.shape[3] // repetitions
    groups = [f"({slices}, <FG_SLICE>, <>, 0, 2)"]
    method = {"Method": "DtiStandard"}
    visu = {}
    if isinstance(image, DiffusionImage):
        group = f"({volumes}, <{'FG_MOVIE' if version == 5 else 'FG_DIFFUSION'}>, <diffusion>, 2, 0)"
        groups.insert(0 if volumes_first else 1, group)
        groups += [f"({repetitions}, <FG_CYCLE>, <>, 0, 0)"] * (repetitions > 1)
        read_phase_slice = (unit_axes(image)[:, [1, 0, 2]] * [1, -1, 1]).T
        method["PVM_SPackArrGradOrient"] = read_phase_slice[None]
        method["PVM_DwBMat"] = read_phase_slice @ image.b_matrices @ read_phase_slice.T
        if version > 5:
            visu["VisuAcqDiffusionBMatrix"] = (TO_LPS @ image.b_matrices @ TO_LPS).reshape(-1, 9)
    frames = voxels.reshape(*image.shape, volumes, repetitions, order="F")
    frames = (frames.swapaxes(2, 3) if volumes_first else frames).reshape(*image.shape[:2], -1, order="F")
    slopes = 1 / (1 + np.arange(frames.shape[2]) % 3)
    across, down, _ = (TO_LPS @ unit_axes(image)).T
    visu |= {
        "VisuVersion": 1 if version == 5 else 3,
        "VisuCreatorVersion": f"( 65 )\n<{ {5: '5.1', 6: '6.0.1', 360: '360.3.6'}[version] }>",
        "VisuStudyDate": "( 21 )\n<10:17:36 30 Nov 2011>",
        "VisuCoreFrameCount": frames.shape[2],
        "VisuCoreDim": 2,
        "VisuCoreSize": np.array(image.shape[:2]),
        "VisuCoreDimDesc": "( 2 )\nspatial spatial",
        "VisuCoreExtent": image.spacing_mm[:2] * image.shape[:2],
        "VisuCoreFrameThickness": np.array([image.spacing_mm[2] * (0.8 if slices > 1 else 1)]),
        "VisuCoreOrientation": np.tile(np.r_[across, down, np.cross(across, down)], (slices, 1)),
        "VisuCorePosition": (image.to_ras[:3, 3] + np.arange(slices)[:, None] * image.to_ras[:3, 2]) @ TO_LPS,
        "VisuCoreDataOffs": 0 * slopes,
        "VisuCoreDataSlope": slopes,
        "VisuCoreWordType": "_16BIT_SGN_INT",
        "VisuCoreByteOrder": "littleEndian",
        "VisuFGOrderDescDim": len(groups),
        "VisuFGOrderDesc": f"( {len(groups)} )\n" + " ".join(groups),
        "VisuGroupDepVals": "( 2 )\n(<VisuCoreOrientation>, 0) (<VisuCorePosition>, 0)",
    }
    (folder / "pdata/1").mkdir(parents=True)
    _jcamp(folder / "pdata/1/visu_pars", visu | changes)
    _jcamp(folder / "method", method)
    (folder / "pdata/1/2dseq").write_bytes((frames / slopes).round().astype("<i2").tobytes("F"))
    return folder


def write_fdf(path, voxels, order="<", **values):
    values = {"rank": voxels.ndim, "bits": 32, "matrix[]": voxels.shape} | values
    lines = ["#!/usr/local/fdf/startup", 'char  *storage = "float";', 'char  *type = "absval";']
    for name, value in values.items():
        listed = "{" + ", ".join(f"{number:.6f}" for number in np.ravel(value)) + "}" if "[" in name else value
        lines.append(f"float  {name} = {listed};")
    lines += ["int    bigendian = 0;"] * (order == "<")
    path.write_bytes("\n".join([*lines, "\f\n\0"]).encode() + voxels.astype(f"{order}f4").tobytes("F"))


def write_procpar(path, **values):
    lines = []
    for name, value in values.items():
        listed = f'1 "{value}"' if isinstance(value, str) else " ".join(map(str, [len(value), *value])) + " "
        lines += [f"{name} 1 1 1 -1 0 2 1 0 1 64", listed, "0 "]
    path.write_text("\n".join(lines) + "\n", newline="\n")


def write_varian(image, folder, order="<", rank=2, procpar=None):
    """For an animal that lies head first and supine: its right is the magnet's -X, and its head -Z."""
    folder.mkdir(parents=True)
    voxels, axes = image.voxels.reshape(*image.shape, -1), unit_axes(image)
    size_cm = image.spacing_mm / 10 * (image.shape if rank == 3 else (*image.shape[:2], 1))
    values = {"span[]": size_cm[:rank], "roi[]": size_cm, "orientation[]": axes.T * [-1, 1, -1]}
    for n, k in np.ndindex(voxels.shape[3], image.shape[2] if rank == 2 else 1):
        middle = np.r_[(np.array(image.shape[:2]) - 1) / 2, k if rank == 2 else (image.shape[2] - 1) / 2, 1]
        values |= {
            "location[]": (image.to_ras @ middle)[:3] @ axes / 10,
            "slices": image.shape[2],
            "array_index": n + 1,
        }
        name = f"{'slice' if rank == 2 else 'slab'}{k + 1:03d}image{n + 1:03d}echo001.fdf"
        write_fdf(folder / name, voxels[:, :, k, n] if rank == 2 else voxels[..., n], order, **values)
    if procpar:
        (folder / "procpar").write_bytes(procpar.read_bytes())
    elif isinstance(image, DiffusionImage):
        i, j, k = (directions_of(image) @ axes).T
        read, phase = (j, -i) if rank == 2 else (-i, j)
        write_procpar(folder / "procpar", seqfil="semsdw", dro=read, dpe=phase, dsl=k, bvalue=image.b_values)
    return folder
