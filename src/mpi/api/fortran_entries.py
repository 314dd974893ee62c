"""The C functions that Fortran programs call, under gfortran's conventions and MPICH's names."""

from dataclasses import dataclass, field

from fortran_roles import Argument, Role, Routine

# The calls that src/mpi/fortran/callbacks.h has a function for.
ADAPTED = {"MPI_Comm_create_keyval", "MPI_Type_create_keyval", "MPI_Win_create_keyval",
           "MPI_Keyval_create", "MPI_Grequest_start", "MPI_Register_datarep"}
# The standard drops the leading blanks of these.
STRIPPED = {"key", "value", "command", "port_name", "service_name"}


def exports(function: str, names: list[str]) -> str:
    return "".join(f"EXPORT({function}, {name});\n" for name in names)


def spellings(name: str) -> list[str]:
    """Compilers and their options decorate a name in four ways."""
    return [spelling for each in (name, f"P{name}")
            for spelling in (each.upper(), each.lower(), f"{each.lower()}_", f"{each.lower()}__")]


def f08_names(routine: Routine) -> list[str]:
    """The standard's names, and those that MPICH has for profiling or had in 4.0."""
    names = [routine.f08_name]
    if routine.is_large:
        names.append(routine.f08_name.replace("_c_f08", "_f08") + "_large")
    if routine.name.startswith("MPIX_Delete_error"):
        names.append(routine.f08_name.replace("MPIX", "MPI"))
    return [f"{each.lower()}_" for name in names
            for each in (name, f"P{name}", "P" + name.replace("_", "R_", 1))]


def section_use(routine: Routine, buffer: Argument) -> str:
    """How the call can use an array section. See src/mpi/fortran/section.h."""
    if (routine.stem in ("MPI_Get_address", "MPI_Fetch_and_op", "MPI_Compare_and_swap")
            or "ignored" in buffer.parameter.modifiers):
        return "SECTION_FIRST_ELEMENT"
    if buffer.name == "base" or "attach" in routine.name or routine.takes("partitions"):
        return "SECTION_KEPT"
    is_ended_later = routine.takes("win") or routine.stem.endswith("_begin")
    if is_ended_later and not routine.takes("request"):
        return "SECTION_KEPT"
    return "SECTION_READ" if "const" in buffer.parameter.modifiers else "SECTION_WRITTEN"


def has_own_items(buffer: Argument) -> bool:
    """Whether the next two arguments are a count and a datatype of this buffer alone."""
    return buffer.name != "inoutbuf" and (buffer.parameter.word == "data"
                                          or buffer.name == "origin_addr")


@dataclass
class Entry:
    """The parts of one function. What C is given instead of NAME is in a variable named NAME_."""

    routine: Routine
    is_f08: bool
    formals: list[str] = field(default_factory=list)
    lengths: list[str] = field(default_factory=list)  # Of strings. They follow all the others.
    before: list[str] = field(default_factory=list)
    actuals: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    items: list[str] = field(default_factory=list)  # These replace the next actual arguments.

    @property
    def has_result(self) -> str:
        return "!code_ && *flag" if self.routine.takes("flag") else "!code_"

    def convert_choice(self, argument: Argument) -> str:
        name = argument.name
        if not self.is_f08:
            return f"special_buffer({name})"
        use = section_use(self.routine, argument)
        if use == "SECTION_FIRST_ELEMENT":
            return f"section_address({name})"
        if not has_own_items(argument):
            self.before.append(f"void *{name}_ = section_bytes(&sections_, {name}, {use});")
            return f"{name}_"
        arguments = self.routine.arguments
        count, datatype = arguments[arguments.index(argument) + 1:][:2]
        self.before.append(f"struct items {name}_ = section_items(&sections_, {name}, {use}, "
                           f"*{count.name}, *{datatype.name});")
        self.items = [f"({count.c_type}){name}_.count", f"{name}_.datatype"]
        return f"{name}_.address"

    def convert_text(self, argument: Argument) -> str:
        name = argument.name
        if not argument.parameter.is_written:
            return f"text_{'stripped' if name in STRIPPED else 'trimmed'}" \
                   f"(&scratch_, {name}, {name}_length)"
        wanted = "".join(f" && *{each.name} > 0" for each in self.routine.arguments
                         if each.role is Role.TEXT_LENGTH)
        self.before.append(f"char *{name}_ = scratch_take(&scratch_, TEXT_MAX_BYTES);")
        self.after.insert(0, f"if ({self.has_result}{wanted}) "
                             f"text_store({name}, {name}_length, {name}_);")
        return f"{name}_"

    def convert_words(self, argument: Argument) -> str:
        name = argument.name
        function = {"argv": "arguments", "array_of_commands": "commands",
                    "array_of_argv": "argument_lists"}[name]
        count = ", *count" * (name != "argv")
        return (f"is_root(*root, *comm) ? text_{function}(&scratch_, {name}, {name}_length{count})"
                " : NULL")

    def convert_index(self, argument: Argument) -> str:
        name = argument.name
        self.before.append(f"*{'outcount' if argument.is_array else name} = MPI_UNDEFINED;")
        self.after.append(f"for (int i = 0; i < *outcount; i++) {name}[i]++;" if argument.is_array
                          else f"*{name} += *{name} != MPI_UNDEFINED;")
        return name

    def convert_narrow(self, argument: Argument) -> str:
        name = argument.name
        if argument.is_array:
            return f"scratch_widen(&scratch_, {name}, *{argument.parameter.length})"
        if not argument.parameter.is_written:
            return f"*{name}"
        # Differences of truncated addresses are right, so programs go on. As in MPICH, only the
        # code tells them.
        self.before.append(f"MPI_Aint {name}_ = 0;")
        self.after.append(f"if (!code_ && (*{name} = (int){name}_) != {name}_) "
                          "code_ = MPI_ERR_OTHER;")
        return f"&{name}_"

    def convert_attribute(self, argument: Argument) -> str:
        name = argument.name
        if not self.routine.takes("flag"):
            return f"(void *)(MPI_Aint)*{name}"
        self.before.append(f"MPI_Aint {name}_ = 0;")
        self.after.append(f"if ({self.has_result}) *{name} = {name}_;")
        return f"&{name}_"

    def convert_file(self, argument: Argument) -> str:
        name, modifiers = argument.name, argument.parameter.modifiers
        given = "MPI_FILE_NULL" if "out" in modifiers else f"PMPI_File_f2c(*{name})"
        if not argument.parameter.is_written:
            return given
        self.before.append(f"MPI_File {name}_ = {given};")
        self.after.append(f"if (!code_ || !{name}_) *{name} = PMPI_File_c2f({name}_);")
        return f"&{name}_"

    def convert_detached(self, argument: Argument) -> str:
        name = argument.name
        self.before.append(f"void *{name}_ = NULL;")
        self.after.append(f"if (!code_) *(void **){name} = special_detached({name}_);"
                          if self.is_f08 else f"(void){name}; /* It may be too small. */")
        return f"&{name}_"

    def convert(self, argument: Argument) -> str:
        name, role = argument.name, argument.role
        converters = {Role.CHOICE: self.convert_choice, Role.TEXT: self.convert_text,
                      Role.WORDS: self.convert_words, Role.INDEX: self.convert_index,
                      Role.NARROW: self.convert_narrow, Role.ATTRIBUTE: self.convert_attribute,
                      Role.FILE: self.convert_file, Role.DETACHED: self.convert_detached}
        if role in converters:
            return converters[role](argument)
        if role is Role.TEXT_LENGTH:
            self.before.append(f"int {name}_ = text_room(*{name});")
            self.after.append(f"if ({self.has_result}) *{name} = {name}_ - 1;")
            return f"&{name}_"
        if role is Role.STATUS:
            return f"special_status({name})"
        if role is Role.SPECIAL:
            return f"special_array({name})"
        if argument.parameter.inner:
            return f"(void *){name}"
        is_value = not (argument.is_array or argument.parameter.is_written
                        or "*" in argument.c_type)
        return "*" * is_value + name

    def formal_type(self, argument: Argument) -> str:
        role = argument.role
        if role is Role.CHOICE and self.is_f08:
            return "const struct descriptor *"
        if role in (Role.TEXT, Role.WORDS):
            return "char *"
        if role is Role.ATTRIBUTE:
            return "MPI_Aint *" if self.routine.is_in_f08 else "int *"
        if role in (Role.NARROW, Role.FILE):
            return "int *"
        return argument.c_type.removesuffix(" *") + " *"

    def add(self, argument: Argument) -> None:
        if argument.role is Role.ABSENT:
            self.actuals.append("0")
            return
        self.formals.append(self.formal_type(argument) + argument.name)
        if argument.role in (Role.TEXT, Role.WORDS):
            self.lengths.append(f"size_t {argument.name}_length")
        self.actuals.append(self.items.pop(0) if self.items else self.convert(argument))

    def invocation(self) -> str:
        name, actuals = self.routine.name, ", ".join(self.actuals)
        if self.routine.stem in ADAPTED:
            return f"fortran_{name[4:].lower()}({actuals})"
        if not self.routine.has(Role.ATTRIBUTE):
            return f"{name}({actuals})"
        if self.routine.is_in_f08:
            return f"MPII_{name[4:]}({actuals}, MPII_ATTR_ADDRESS_INTEGER)"
        return f"MPII_Comm_{'get' if 'get' in name else 'set'}_attr({actuals}, MPII_ATTR_INTEGER)"

    def guard_sections(self, invocation: str) -> str:
        self.before.insert(0, "struct sections sections_ = {0};")
        request = "!code_ ? request : NULL" if self.routine.takes("request") else "NULL"
        self.after.append(f"sections_end(&sections_, {request});")
        if self.routine.takes("fh"):  # It is given the refusal, and fails on every rank.
            return invocation
        culprit = next((f"*{name}" for name in ("comm", "win") if self.routine.takes(name)),
                       "MPI_COMM_NULL")
        return (f'sections_.refusal ? MPII_Raise("{self.routine.name}", {culprit}, MPI_ERR_BUFFER, '
                f"sections_.refusal) : {invocation}")

    def definition(self, function: str) -> str:
        routine = self.routine
        for argument in routine.arguments:
            self.add(argument)
        invocation = self.invocation()
        if "&sections_" in "".join(self.before):
            invocation = self.guard_sections(invocation)
        if "&scratch_" in "".join([invocation, *self.before]):
            self.before.insert(0, "struct scratch *scratch_ = NULL;")
            self.after.append("scratch_free(scratch_);")
        if routine.result:
            lines = [f"return {invocation};"]
        elif routine.call.is_variadic and not self.is_f08:
            lines = [f"{invocation};"]
        else:
            self.formals.append("int *ierror")
            lines = [*self.before, f"int code_ = {invocation};", *self.after,
                     "if (ierror) *ierror = code_;"]
        formals = ", ".join(self.formals + self.lengths) or "void"
        body = "".join(f"    {line}\n" for line in lines)
        return f"\nstatic {routine.result or 'void'} {function}({formals})\n{{\n{body}}}\n"


def entries(routine: Routine) -> str:
    """The modules share a function where mpi_f08 differs only by its optional error code."""
    old = spellings(routine.name) * routine.is_in_mpif
    if old and routine.has(Role.POINTER):
        old += spellings(f"{routine.name}_cptr")
    new = f08_names(routine) * routine.is_in_f08
    differs = routine.has(Role.CHOICE) or routine.has(Role.DETACHED) or routine.call.is_variadic
    text = ""
    for is_f08, names in [(False, old), (True, new)] if differs else [(False, old + new)]:
        if names:
            function = f"{'f08' if is_f08 else 'f'}_{routine.name}"
            text += Entry(routine, is_f08).definition(function) + exports(function, names)
    return text
