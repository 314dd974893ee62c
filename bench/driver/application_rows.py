"""Debian's prebuilt applications, on Sinew and on the MPICH that they were built for."""

from __future__ import annotations

from model import Job, Row
from rows import TIME, between_hosts, in_family, rows, times

# In hartree, as MPICH gives them on one rank.
NWCHEM_INPUTS = (
    ("dft-short", "NWChem, DFT of two water molecules", -152.896554886, 3),
    ("mp2-short", "NWChem, MP2 of two water molecules", -152.535053404, 3),
    ("dft-long", "NWChem, DFT of four water molecules", -305.807722669, 1),
    ("mp2-long", "NWChem, MP2 of four water molecules", -305.087048386, 1),
)


def application_rows(name: str, title: str, job: Job, far: float) -> list[Row]:
    far_job = between_hosts(job, ("large segments",))
    return [
        *rows(name, title, job, "seconds", TIME, times(1.03)),
        *rows(name, title, far_job, "seconds", TIME, times(far)),
    ]


def nwchem_rows() -> list[Row]:
    table = []
    for name, title, energy, rounds in NWCHEM_INPUTS:
        job = Job(f"applications/rank nwchem {name} {energy}", rounds=rounds,
                  tunings=("created windows",))
        table += application_rows(name, title, job, 0.85)
    return table


APPLICATION_ROWS = in_family("applications", [
    *nwchem_rows(),
    *application_rows("lu-fine", "ScaLAPACK's xdlu, N = 700, blocks of 2 to 4 as packaged",
                      Job("applications/rank xdlu lu-fine 6", rounds=7), 0.9),
    *application_rows("lu-coarse", "The same with blocks of 8 to 32",
                      Job("applications/rank xdlu lu-coarse 6", rounds=7), 0.9),
])
