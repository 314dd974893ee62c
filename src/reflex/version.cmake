# Writes REFLEX_VERSION to OUTPUT. The program and the ranks share memory and a protocol, so a helper
# suits only a library built from the same SOURCES, whatever their releases are called.

foreach(source ${SOURCES})
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT} "#define REFLEX_VERSION \"${VERSION}+${digest}\"\n")
