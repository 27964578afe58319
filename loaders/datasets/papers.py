"""Published datasets whose layout is not known, so that the importer finds their scans and asks about their labels."""

from loaders.datasets.declaration import Card, Download, Provider
from loaders.datasets.importer import Imported, not_settled
from loaders.datasets.labelling import STEM_AND_LEAF

ON_REQUEST = "its authors, who give them on request (the OmniPlantSeg paper cites them)"

ROSE_X = Imported(
    name="rosex",
    card=Card(
        species="rose",
        sensor="X-ray CT",
        licence="reported to be CC0",
        citation="Dutagaci et al., ROSE-X, Plant Methods, 2020, doi 10.1186/s13007-020-00573-w",
        split="the last 2 of 11 plants by name for testing, which may differ from the MASPC_Transform paper's",
    ),
    classes={**STEM_AND_LEAF, "flower": ("flower",)},
    find=not_settled,
    provider=Provider(
        "the address in https://doi.org/10.1186/s13007-020-00573-w",
        (
            Download(
                "https://uabox.univ-angers.fr/index.php/s/rnPm5EHFK6Xym9t/download",
                "ROSE-X.zip",
                size=1_530_000_000,
                reported_sha256="1afe6180f9313c5c0a4d2b453da581e75baef8aaec7b28a039ca2dfcf398ae3c",
            ),
        ),
    ),
    scans=11,
    test_scans=2,
    up="z",
)

SORGHUM = Imported(
    name="sorghum",
    card=Card(
        species="sorghum",
        sensor="LiDAR with colour",
        licence="reported to be CC BY 4.0",
        citation="Patel et al., 2023; Mendeley Data, doi 10.17632/pfnfzrmrg7.1",
        split="the archive's own; without one, the last 48 of 502 plants by name, which may differ from the paper's",
    ),
    classes={**STEM_AND_LEAF, "panicle": ("flower",)},
    find=not_settled,
    provider=Provider("https://doi.org/10.17632/pfnfzrmrg7.1"),
    scans=502,
    test_scans=48,
)

CHERRY = Imported(
    name="cherry",
    card=Card(
        species="dormant cherry trees",
        sensor="photogrammetry",
        licence="semi-public: given on request",
        citation="Reference 15 of the OmniPlantSeg paper",
        split="the last of 16 trees by name for testing, which may differ from the paper's",
        private=True,
    ),
    classes={
        "ground": ("background",),
        "trunk": ("stem",),
        "branch": ("stem",),
        "sign": ("background",),
        "calibration": ("background",),
        "roof": ("background",),
    },
    find=not_settled,
    provider=Provider(ON_REQUEST),
    scans=16,
    test_scans=1,
)

WHEAT = Imported(
    name="wheat",
    card=Card(
        species="wheat field plots",
        sensor="laser triangulation",
        licence="semi-public: given on request",
        citation="Reference 16 of the OmniPlantSeg paper",
        split="the last of 3 plots by name for testing, which may differ from the paper's",
        private=True,
    ),
    # The paper's class is "leaf/rest".
    classes={"stem": ("stem",), "leaf": ("leaf", "background"), "ear": ("flower",)},
    find=not_settled,
    provider=Provider(ON_REQUEST),
    scans=3,
    test_scans=1,
)
