"""What compiling modules would give the library, had they any code: the names of the functions in
src/mpi/fortran/helpers.h, and the data that gfortran keeps for types and constants. Programs built
for MPICH 4.0 and 5.0 import these from its modules."""

from fortran_constants import PREDEFINED_CALLBACKS, Constant
from fortran_entries import exports, spellings
from fortran_modules import comparisons, f08_callbacks
from fortran_roles import HANDLES

TYPES = "__mpi_f08_types_MOD_"
STREAM = "MPIX_Stream"
# The module mpi of MPICH has an MPI_Sizeof for each type, scalar and array. These are their sizes.
SIZEOF_SUFFIXES = {1: "ch ch1 i1", 2: "i2", 4: "i i4 l l4 r r4", 8: "cx cx8 d i8 r8", 16: "cx16"}
F08_SIZEOF_SUFFIXES = ("character logical xint8 xint16 xint32 xint64 xreal32 xreal64 xreal128 "
                       "xcomplex32 xcomplex64 xcomplex128")


def operators() -> str:
    text = ""
    for handle in [*HANDLES, STREAM]:
        for relation, function in ("eq", "handles_are_equal"), ("neq", "handles_differ"):
            names = [name.lower() for name in comparisons(handle, relation)]
            text += exports(function, [*(f"{name}_" for name in names),
                                       *(TYPES + name for name in names),
                                       f"__mpi_constants_MOD_{handle.split('_')[1].lower()}"
                                       + relation])
        text += exports("same_handle", [f"{TYPES}{handle.lower()}_{way}" for way in ("c2f", "f2c")])
    return text


def helpers() -> str:
    text = exports("size_of_element", ["mpi_sizeof_f08ts_", "pmpi_sizeof_f08ts_", *(
        f"{TYPES}mpi_sizeof_{suffix}" for suffix in F08_SIZEOF_SUFFIXES.split())])
    for size, suffixes in SIZEOF_SUFFIXES.items():
        text += f"DEFINE_SIZEOF({size})\n" + exports(f"size_is_{size}", [
            f"__mpi_sizeofs_MOD_mpi_sizeof_{suffix}{rank}"
            for suffix in suffixes.split() for rank in ("", "v")])
    for prefix in "mpi", "pmpi":
        text += exports("copy_status", [
            *(f"{prefix}_status_{way}_f08_" for way in ("f2f08", "f082f")),
            *(f"{TYPES}{prefix}_status_{way}" for way in ("f2f08", "f082f", "c2f08", "f082c"))])
    return text + exports("synchronize_registers", spellings("MPI_F_sync_reg") + [
        f"{prefix}_f_sync_reg_f08ts_" for prefix in ("mpi", "pmpi", "pmpir")])


def callbacks() -> str:
    text = ""
    for name in dict.fromkeys([*PREDEFINED_CALLBACKS, *f08_callbacks()]):
        function = ("duplicate_integer" if name == "MPI_DUP_FN" else
                    "duplicate_address" if "DUP" in name else
                    "copy_nothing" if "COPY" in name else
                    "delete_nothing" if "DELETE" in name else "convert_nothing")
        names = spellings(name)
        names += [f"__mpi_f08_callbacks_MOD_{name.lower()}"] * (name in f08_callbacks())
        text += exports(function, names)
    return text


def type_hash(name: str) -> int:
    """`select type` compares these, and gfortran computes them so (gfc_hash_value)."""
    value = 0
    for character in name:
        value = (value * 65599 + ord(character)) % (1 << 32)
    return value % 100_000_000


def type_tables() -> str:
    types = [(module, f"{module}_{name.capitalize()}", name if name == "MPI_Status" else "MPI_Fint")
             for module in ("mpi_f08_types", "mpi_constants")
             for name in [*HANDLES, STREAM, "MPI_Status"]]
    types += [("mpi_c_interface_types", f"__iso_c_binding_C_{name}", "MPI_Aint")
              for name in ("ptr", "funptr")]
    return "".join(f"DEFINE_TYPE({module}, {name}, {type_hash(name)}, {c_type})\n"
                   for module, name, c_type in types)


def module_symbols(constants: list[Constant]) -> str:
    return operators() + helpers() + callbacks() + type_tables() + "".join(
        f"DEFINE_HANDLE({each.name.lower()}, {each.value})\n" for each in constants if each.handle)
