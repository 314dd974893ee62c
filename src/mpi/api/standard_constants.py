"""The constants of MPI 5.0's standard ABI, and their translation to and from MPICH's."""

from dataclasses import dataclass

# Names lack their MPI_. One without a value follows the one before.
HANDLES = {
    "Op": """OP_NULL=0x20 SUM MIN MAX PROD BAND=0x28 BOR BXOR LAND=0x30 LOR LXOR MINLOC=0x38 MAXLOC
        REPLACE=0x3c NO_OP""",
    "Comm": "COMM_NULL=0x100 COMM_WORLD COMM_SELF",
    "Group": "GROUP_NULL=0x108 GROUP_EMPTY",
    "Win": "WIN_NULL=0x110",
    "File": "FILE_NULL=0x118",
    "Session": "SESSION_NULL=0x120",
    "Message": "MESSAGE_NULL=0x128 MESSAGE_NO_PROC",
    "Info": "INFO_NULL=0x130 INFO_ENV",
    "Errhandler": "ERRHANDLER_NULL=0x140 ERRORS_ARE_FATAL ERRORS_ABORT ERRORS_RETURN",
    "Request": "REQUEST_NULL=0x180",
    "Datatype": """DATATYPE_NULL=0x200 AINT COUNT OFFSET PACKED=0x207 SHORT INT LONG LONG_LONG
        UNSIGNED_SHORT UNSIGNED UNSIGNED_LONG UNSIGNED_LONG_LONG FLOAT C_FLOAT_COMPLEX=0x212
        CXX_FLOAT_COMPLEX DOUBLE C_DOUBLE_COMPLEX=0x216 CXX_DOUBLE_COMPLEX LOGICAL INTEGER REAL
        COMPLEX DOUBLE_PRECISION DOUBLE_COMPLEX CHARACTER LONG_DOUBLE=0x220
        C_LONG_DOUBLE_COMPLEX=0x224 CXX_LONG_DOUBLE_COMPLEX FLOAT_INT=0x228 DOUBLE_INT LONG_INT 2INT
        SHORT_INT LONG_DOUBLE_INT 2REAL=0x230 2DOUBLE_PRECISION 2INTEGER C_BOOL=0x238 CXX_BOOL
        WCHAR=0x23c INT8_T=0x240 UINT8_T CHAR=0x243 SIGNED_CHAR UNSIGNED_CHAR BYTE=0x247 INT16_T
        UINT16_T INT32_T=0x250 UINT32_T INT64_T=0x258 UINT64_T LOGICAL1=0x2c0 INTEGER1
        LOGICAL2=0x2c8 INTEGER2 REAL2 LOGICAL4=0x2d0 INTEGER4 REAL4 COMPLEX4 LOGICAL8=0x2d8 INTEGER8
        REAL8 COMPLEX8 LOGICAL16=0x2e0 INTEGER16 REAL16 COMPLEX16 COMPLEX32=0x2eb""",
}


def prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


CHOICES = {
    "error": "SUCCESS=0 " + prefixed("ERR_", """BUFFER COUNT TYPE TAG COMM RANK REQUEST ROOT GROUP
        OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE OTHER INTERN PENDING IN_STATUS ACCESS AMODE ASSERT
        BAD_FILE BASE CONVERSION DISP DUP_DATAREP FILE_EXISTS FILE_IN_USE FILE INFO_KEY INFO_NOKEY
        INFO_VALUE INFO IO KEYVAL LOCKTYPE NAME NO_MEM NOT_SAME NO_SPACE NO_SUCH_FILE PORT QUOTA
        READ_ONLY RMA_ATTACH RMA_CONFLICT RMA_RANGE RMA_SHARED RMA_SYNC SERVICE SIZE SPAWN
        UNSUPPORTED_DATAREP UNSUPPORTED_OPERATION WIN RMA_FLAVOR PROC_ABORTED VALUE_TOO_LARGE
        SESSION ERRHANDLER ABI LASTCODE=0x3fff""") + " " + prefixed("T_ERR_", """CANNOT_INIT=1001
        NOT_ACCESSIBLE NOT_INITIALIZED NOT_SUPPORTED MEMORY INVALID INVALID_INDEX INVALID_ITEM
        INVALID_SESSION INVALID_HANDLE INVALID_NAME OUT_OF_HANDLES OUT_OF_SESSIONS CVAR_SET_NOT_NOW
        CVAR_SET_NEVER PVAR_NO_WRITE PVAR_NO_STARTSTOP PVAR_NO_ATOMIC"""),
    "rank": "ROOT=-4 PROC_NULL ANY_SOURCE=-1",
    "tag": "ANY_TAG=-2",
    "thread_level": prefixed("THREAD_", "SINGLE=0 FUNNELED=1024 SERIALIZED=2048 MULTIPLE=4096"),
    "order": "ORDER_C=12 ORDER_FORTRAN=15",
    "distribution": prefixed("DISTRIBUTE_", "NONE=16 BLOCK CYCLIC"),
    "block_size": "DISTRIBUTE_DFLT_DARG=19",
    "combiner": prefixed("COMBINER_", """NAMED=101 DUP CONTIGUOUS VECTOR HVECTOR INDEXED HINDEXED
        INDEXED_BLOCK HINDEXED_BLOCK STRUCT SUBARRAY DARRAY F90_REAL F90_COMPLEX F90_INTEGER RESIZED
        VALUE_INDEX"""),
    "type_class": prefixed("TYPECLASS_", "INTEGER=192 REAL COMPLEX"),
    "likeness": "IDENT=201 CONGRUENT SIMILAR UNEQUAL",
    "topology": "CART=211 GRAPH DIST_GRAPH",
    "split_type": prefixed("COMM_TYPE_", "SHARED=221 HW_UNGUIDED HW_GUIDED RESOURCE_GUIDED"),
    "lock_type": "LOCK_EXCLUSIVE=301 LOCK_SHARED",
    "flavor": prefixed("WIN_FLAVOR_", "CREATE=311 ALLOCATE DYNAMIC SHARED"),
    "model": "WIN_UNIFIED=321 WIN_SEPARATE",
    "whence": "SEEK_CUR=401 SEEK_END SEEK_SET",
    "key": """KEYVAL_INVALID=0 TAG_UB=501 IO HOST WTIME_IS_GLOBAL APPNUM LASTUSEDCODE UNIVERSE_SIZE
        WIN_BASE=601 WIN_DISP_UNIT WIN_SIZE WIN_CREATE_FLAVOR WIN_MODEL""",
    "verbosity": prefixed("T_VERBOSITY_", """USER_BASIC=0x09 USER_DETAIL USER_ALL=0x0c
        TUNER_BASIC=0x11 TUNER_DETAIL TUNER_ALL=0x14 MPIDEV_BASIC=0x21 MPIDEV_DETAIL
        MPIDEV_ALL=0x24"""),
    "binding": "T_BIND_NO_OBJECT=1 " + prefixed(
        "T_BIND_MPI_", "COMM DATATYPE ERRHANDLER FILE GROUP OP REQUEST WIN MESSAGE INFO SESSION"),
    "scope": prefixed("T_SCOPE_", "CONSTANT=1 READONLY LOCAL GROUP GROUP_EQ ALL ALL_EQ"),
    "variable_class": prefixed("T_PVAR_CLASS_", """STATE=1 LEVEL SIZE PERCENTAGE HIGHWATERMARK
        LOWWATERMARK COUNTER AGGREGATE TIMER GENERIC"""),
    "MPI_T_cb_safety": prefixed(
        "T_CB_REQUIRE_", "NONE=0 MPI_RESTRICTED=0x03 THREAD_SAFE=0x0f ASYNC_SIGNAL_SAFE=0x3f"),
    "MPI_T_source_order": "T_SOURCE_ORDERED=1 T_SOURCE_UNORDERED",
}

MODES = prefixed("MODE_", """APPEND=1 CREATE=2 DELETE_ON_CLOSE=4 EXCL=8 RDONLY=16 RDWR=32
    SEQUENTIAL=64 UNIQUE_OPEN=128 WRONLY=256 NOCHECK=1024 NOPRECEDE=2048 NOPUT=4096 NOSTORE=8192
    NOSUCCEED=16384""")

UNTRANSLATED = """UNDEFINED=-32766 BSEND_OVERHEAD=512 F_SOURCE=0 F_TAG F_ERROR F_STATUS_SIZE=8
    MAX_DATAREP_STRING=128 MAX_ERROR_STRING=512 MAX_INFO_KEY=256 MAX_INFO_VAL=1024
    MAX_LIBRARY_VERSION_STRING=8192 MAX_OBJECT_NAME=128 MAX_PORT_NAME=1024 MAX_PROCESSOR_NAME=256
    MAX_STRINGTAG_LEN=1024 MAX_PSET_NAME_LEN=1024"""


@dataclass(frozen=True)
class Constant:
    name: str
    value: int


def read(words: str) -> list[Constant]:
    constants: list[Constant] = []
    for word in words.split():
        name, _, digits = word.partition("=")
        value = int(digits, 0) if digits else constants[-1].value + 1
        constants.append(Constant(f"MPI_{name}", value))
    return constants


def public_header() -> str:
    lines = []
    for kind, words in HANDLES.items():
        lines.append(f"typedef struct MPI_ABI_{kind} *MPI_{kind};")
        lines += [f"#define {each.name} ((MPI_{kind}){each.value:#x})" for each in read(words)]
    for family, words in [*CHOICES.items(), ("", MODES), ("", UNTRANSLATED)]:
        if family.startswith("MPI_"):
            members = ",\n".join(f"    {each.name} = {each.value}" for each in read(words))
            lines.append(f"typedef enum {family} {{\n{members}\n}} {family};")
        else:
            lines += [f"#define {each.name} ({each.value})" for each in read(words)]
    return "".join(f"{line}\n" for line in lines)


def switch(signature: str, subject: str, cases: list[tuple[str, str]], otherwise: str) -> str:
    lines = "".join(f"    case {label}: return {result};\n" for label, result in cases)
    return (f"\nstatic inline {signature}\n{{\n    switch ({subject}) {{\n{lines}"
            f"    default: return {otherwise};\n    }}\n}}\n")


def handle_translations() -> str:
    text = "\nstatic const int predefined_handles[PREDEFINED_HANDLES] = {\n"
    text += "".join(f"    [{each.value:#x}] = {each.name},\n" for kind, words in HANDLES.items()
                    for each in read(words) if kind != "File") + "};\n"
    for kind, words in HANDLES.items():
        if kind != "File":
            text += switch(f"standard_handle {kind.lower()}_out(int handle)", "handle",
                           [(each.name, hex(each.value)) for each in read(words)],
                           "(unsigned)handle")
    return text


def choice_translations(family: str, constants: list[Constant]) -> str:
    """A value that means something only to MPICH's ABI must not get through to it."""
    name = family.removeprefix("MPI_T_")
    return (switch(f"int {name}_out(int value)", "value",
                   [(each.name, str(each.value)) for each in constants], "value")
            + switch(f"int {name}_in(int value)", "value",
                     [(str(each.value), each.name) for each in constants],
                     f"{name}_out(value) == value ? value : MEANINGLESS"))


def mode_translations() -> str:
    modes = read(MODES)
    others = f"(bits & ~{sum(each.value for each in modes):#x})"  # Both ABIs use the same set.
    inward = "".join(f" |\n        (bits & {each.value} ? {each.name} : 0)" for each in modes)
    outward = "".join(f" |\n        (bits & {each.name} ? {each.value} : 0)" for each in modes)
    return "".join(f"\nstatic inline int mode_{way}(int bits) {{ return {others}{terms}; }}\n"
                   for way, terms in (("in", inward), ("out", outward)))


def translations() -> str:
    """FAMILY_in gives MPICH's value for the standard's, and FAMILY_out the reverse."""
    named = [each for words in (*CHOICES.values(), HANDLES["File"]) for each in read(words)]
    values = "".join(f"    STANDARD_{each.name[4:]} = {each.value},\n" for each in named)
    return (f"enum {{\n{values}}};\n{handle_translations()}{mode_translations()}"
            + "".join(choice_translations(name, read(words)) for name, words in CHOICES.items()))
