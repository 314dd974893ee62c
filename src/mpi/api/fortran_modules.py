"""The modules mpi and mpi_f08. They hold only declarations: the library has all of their code."""

from fortran_constants import KEYED_OBJECTS, Constant, capabilities, shared_with_mpif
from fortran_roles import HANDLES, Argument, Role, Routine

ADDRESS = "integer(MPI_ADDRESS_KIND)"
NUMBERS = {"int": "integer", "double": "real(8)", "MPI_Aint": ADDRESS,
           "MPI_Count": "integer(MPI_COUNT_KIND)", "MPI_Offset": "integer(MPI_OFFSET_KIND)"}
OPTIONAL_ERROR = "integer, optional, intent(out) :: ierror"

# The variables of mpi_f08 that are known by their address, with MPICH's symbols.
LINKED = "__mpi_f08_link_constants_MOD_"
F08_VARIABLES = [
    ("integer(c_int)", "MPI_BOTTOM", "MPIR_F08_MPI_BOTTOM"),
    ("integer(c_int)", "MPI_IN_PLACE", "MPIR_F08_MPI_IN_PLACE"),
    ("type(MPI_Status)", "MPI_STATUS_IGNORE", "MPIR_F08_MPI_STATUS_IGNORE_OBJ"),
    ("type(MPI_Status)", "MPI_STATUSES_IGNORE(1)", "MPIR_F08_MPI_STATUSES_IGNORE_OBJ"),
    ("character(kind=c_char)", "MPI_ARGV_NULL(1)", f"{LINKED}mpi_argv_null"),
    ("character(kind=c_char)", "MPI_ARGVS_NULL(1, 1)", f"{LINKED}mpi_argvs_null"),
    *(("integer(c_int)", f"MPI_{name.upper()}(1)", f"{LINKED}mpi_{name}")
      for name in ("buffer_automatic", "errcodes_ignore", "unweighted", "weights_empty")),
]


def procedure(name: str, declarations: list[str], result: str = "") -> list[str]:
    """An interface body. Each declaration is of one dummy argument."""
    unit = "function" if result else "subroutine"
    dummies = [each.partition(":: ")[2].partition("(")[0] for each in declarations
               if not each.startswith("!")]
    uses = ["use, intrinsic :: iso_c_binding, only: c_ptr"] * ("c_ptr" in "".join(declarations))
    return [f"{unit} {name}({', '.join(dummies)})", *uses, "import", *declarations,
            *[f"{result} :: {name}"] * bool(result), f"end {unit}"]


def interface(name: str, bodies: list[list[str]]) -> list[str]:
    return [f"interface {name}", *(line for body in bodies for line in body), "end interface"]


def callback_types() -> dict[str, list[str]]:
    state, error = f"{ADDRESS} :: extra_state", "integer :: ierror"
    datatype = "type(MPI_Datatype) :: datatype"
    types = {
        "MPI_Grequest_query_function": [state, "type(MPI_Status) :: status", error],
        "MPI_Grequest_free_function": [state, error],
        "MPI_Grequest_cancel_function": [state, "logical :: complete", error],
        "MPI_Datarep_extent_function": [datatype, f"{ADDRESS} :: extent", state, error],
    }
    for suffix, count in ("", "integer"), ("_c", NUMBERS["MPI_Count"]):
        types[f"MPI_User_function{suffix}"] = [
            "type(c_ptr), value :: invec", "type(c_ptr), value :: inoutvec", f"{count} :: len",
            datatype]
        types[f"MPI_Datarep_conversion_function{suffix}"] = [
            "type(c_ptr), value :: userbuf", datatype, f"{count} :: count",
            "type(c_ptr), value :: filebuf", f"{NUMBERS['MPI_Offset']} :: position", state, error]
    for owner in "Comm", "File", "Session", "Win":
        types[f"MPI_{owner}_errhandler_function"] = [f"type(MPI_{owner}) :: {owner.lower()}",
                                                     "integer :: error_code"]
    for owner in KEYED_OBJECTS:
        handle = owner.replace("Type", "Datatype")
        key = f"integer :: {owner.lower()}_keyval"
        types[f"MPI_{owner}_copy_attr_function"] = [
            f"type(MPI_{handle}) :: old{owner.lower()}", key, state,
            f"{ADDRESS} :: attribute_val_in", f"{ADDRESS} :: attribute_val_out", "logical :: flag",
            error]
        types[f"MPI_{owner}_delete_attr_function"] = [
            f"type(MPI_{handle}) :: {handle.lower()}", key, f"{ADDRESS} :: attribute_val", state,
            error]
    return types


def f08_callbacks() -> dict[str, str]:
    """The predefined ones, and their types."""
    callbacks = {f"MPI_CONVERSION_FN_NULL{suffix.upper()}":
                 f"MPI_Datarep_conversion_function{suffix}" for suffix in ("", "_c")}
    for owner in KEYED_OBJECTS:
        for action, verb in ("DUP", "copy"), ("NULL_COPY", "copy"), ("NULL_DELETE", "delete"):
            callbacks[f"MPI_{owner.upper()}_{action}_FN"] = f"MPI_{owner}_{verb}_attr_function"
    return callbacks


def comparisons(handle: str, relation: str) -> dict[str, tuple[str, str]]:
    """The functions behind an operator, and their operands. As in MPICH, one may be an integer."""
    own = f"type({handle})"
    return {f"{handle}_{relation}": (own, own), f"{handle}_f08_{relation}_f": (own, "integer"),
            f"{handle}_f_{relation}_f08": ("integer", own)}


def type_of(routine: Routine, argument: Argument, is_f08: bool) -> str:
    role = argument.role
    if role in (Role.HANDLE, Role.FILE, Role.STATUS):
        return f"type({argument.c_type})" if is_f08 else "integer"
    if role in (Role.POINTER, Role.DETACHED):
        return "type(c_ptr)" if is_f08 else ADDRESS
    if role in (Role.ATTRIBUTE, Role.STATE, Role.NARROW):
        return ADDRESS if routine.is_in_f08 else "integer"
    if role in (Role.TEXT, Role.WORDS):
        return "character(*)"
    return "logical" if role is Role.LOGICAL else NUMBERS[argument.c_type]


def shape_of(argument: Argument, is_f08: bool) -> str:
    bounds = ["MPI_STATUS_SIZE"] * (argument.role is Role.STATUS and not is_f08)
    bounds += [argument.parameter.inner.strip("[]")] * bool(argument.parameter.inner)
    bounds += ["count"] * (argument.name == "array_of_argv")
    bounds += ["*"] * (argument.is_array or argument.role is Role.WORDS)
    return f"({', '.join(bounds)})" * bool(bounds)


def intent_of(argument: Argument) -> str:
    """What a call may leave as it was, or may be told to ignore, has none."""
    parameter, role = argument.parameter, argument.role
    if role is Role.WORDS or parameter.inner or "mutable" in parameter.modifiers:
        return ", intent(in)"
    if role is Role.POINTER or role is Role.DETACHED:
        return ", intent(out)"
    if role is Role.ATTRIBUTE or argument.name.startswith("logical_"):
        return ", intent(in)" * (parameter.word == "address")
    if not parameter.is_written:
        return ", intent(in)"
    if "inout" in parameter.modifiers:
        return ", intent(inout)"
    is_optional = role in (Role.STATUS, Role.TEXT) or argument.name == "valuelen"
    return "" if argument.is_array or is_optional else ", intent(out)"


def declare_choice(routine: Routine, argument: Argument, is_f08: bool) -> list[str]:
    # Without `target`, gfortran assumes that no later call touches the buffer.
    if not is_f08:
        return [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {argument.name}",
                f"type(*), target :: {argument.name}(*)"]
    is_located = argument.name in ("location", "base")
    is_kept = (is_located or routine.takes("request") or routine.takes("win")
               or routine.stem.endswith(("_begin", "_end")) or "attach" in routine.name)
    is_read = "const" in argument.parameter.modifiers and not is_located
    return [f"type(*), target{', intent(in)' * is_read}{', asynchronous' * is_kept} :: "
            f"{argument.name}(..)"]


def declare(routine: Routine, argument: Argument, is_f08: bool) -> list[str]:
    role = argument.role
    if role is Role.ABSENT:
        return []
    if role is Role.CHOICE or (role is Role.DETACHED and not is_f08):
        return declare_choice(routine, argument, is_f08)
    if role is Role.CALLBACK:
        return [f"procedure({argument.parameter.word if is_f08 else ''}) :: {argument.name}"]
    attributes = intent_of(argument) * is_f08
    attributes += ", target" * (role is Role.STATE)
    is_kept = argument.is_array and bool(routine.call.form) and routine.takes("request")
    attributes += ", asynchronous" * (is_f08 and is_kept)
    return [f"{type_of(routine, argument, is_f08)}{attributes} :: "
            f"{argument.name}{shape_of(argument, is_f08)}"]


def declarations(routine: Routine, is_f08: bool) -> list[str]:
    lines = [line for each in routine.arguments for line in declare(routine, each, is_f08)]
    return lines + [OPTIONAL_ERROR if is_f08 else "integer :: ierror"] * (not routine.result)


def common_module(constants: list[Constant]) -> list[str]:
    lines = ["module mpi_f08_types", "use, intrinsic :: iso_c_binding, only: c_int",
             "implicit none", "private :: c_int"]
    lines += [each.as_integer() for each in constants if not each.handle]
    for handle in HANDLES:
        lines += [f"type, bind(C) :: {handle}", "integer(c_int) :: MPI_VAL", "end type"]
    lines += ["type, bind(C) :: MPI_Status",
              "integer(c_int) :: count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR",
              "end type"]
    for operator, relation in ("==", "eq"), ("/=", "neq"):
        functions = {name: operands for handle in HANDLES
                     for name, operands in comparisons(handle, relation).items()}
        bodies = [procedure(name, [f"{x}, intent(in) :: x", f"{y}, intent(in) :: y"], "logical")
                  for name, (x, y) in functions.items()]
        lines += interface(f"operator({operator})",
                           [[f"elemental {body[0]}", *body[1:]] for body in bodies])
        lines += [f"private :: {name}" for name in functions]
    array = "integer, intent({}) :: f_status(MPI_STATUS_SIZE)"
    record = "type(MPI_Status), intent({}) :: f08_status"
    helpers = {
        "Sizeof": ["type(*), intent(in) :: x(..)", "integer, intent(out) :: size", OPTIONAL_ERROR],
        "Status_f2f08": [array.format("in"), record.format("out"), OPTIONAL_ERROR],
        "Status_f082f": [record.format("in"), array.format("out"), OPTIONAL_ERROR],
        "F_sync_reg": ["type(*), target, asynchronous :: buf(..)"],
    }
    for stem, dummies in helpers.items():
        suffix = "_f08ts" if "(..)" in dummies[0] else "_f08"
        for name in f"MPI_{stem}", f"PMPI_{stem}":
            lines += interface(name, [procedure(name + suffix, dummies)])
    return lines + ["end module"]


def mpi_module(routines: list[Routine], constants: list[Constant]) -> list[str]:
    lines = ["module mpi", "use mpi_f08_types", "implicit none"]
    lines += [each.as_integer() for each in constants if each.handle] + shared_with_mpif()
    for routine in (each for each in routines if each.is_in_mpif):
        dummies = declarations(routine, False)
        for name in routine.name, f"P{routine.name}":
            body = procedure(name, dummies, NUMBERS.get(routine.result, ""))
            if routine.call.is_variadic:
                lines.append(f"external :: {name}")
            elif routine.has(Role.POINTER):
                typed = [each.replace(f"{ADDRESS} :: baseptr", "type(c_ptr) :: baseptr")
                         for each in dummies]
                lines += interface(name, [body, procedure(f"{name}_cptr", typed)])
            else:
                lines += interface("", [body])
    return lines + ["end module"]


def f08_module(routines: list[Routine], constants: list[Constant]) -> list[str]:
    lines = ["module mpi_f08_compile_constants", "use mpi_f08_types", "implicit none",
             *(f"type({each.handle}), parameter :: {each.name} = {each.handle}({each.value})"
               for each in constants if each.handle), "end module",
             "module mpi_f08", "use mpi_f08_compile_constants",
             "use, intrinsic :: iso_c_binding, only: c_char, c_int", "implicit none",
             "private :: c_char, c_int", *capabilities(True)]
    lines += [f'{kind}, target, bind(C, name="{symbol}") :: {name}'
              for kind, name, symbol in F08_VARIABLES]
    types = interface("", [procedure(name, dummies) for name, dummies in callback_types().items()])
    lines += [f"abstract {types[0]}", *types[1:]]
    lines += [f"procedure({kind}) :: {name}" for name, kind in f08_callbacks().items()]

    generics: dict[str, list[list[str]]] = {}
    for routine in (each for each in routines if each.is_in_f08):
        # A generic name cannot tell callbacks apart.
        generic = routine.name if routine.has(Role.CALLBACK) else routine.stem
        dummies = declarations(routine, True)
        for prefix in "", "P":
            generics.setdefault(prefix + generic, []).append(
                procedure(prefix + routine.f08_name, dummies, NUMBERS.get(routine.result, "")))
    for name, bodies in generics.items():
        lines += interface(name, bodies)
    return lines + ["end module"]


def modules(routines: list[Routine], constants: list[Constant]) -> str:
    standard = [each for each in routines if each.call.is_standard]
    lines = (common_module(constants) + mpi_module(standard, constants)
             + f08_module(standard, constants))
    return "".join(f"{line}\n" for line in lines)
