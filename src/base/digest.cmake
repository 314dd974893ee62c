# Writes OUTPUT from TEMPLATE, in which @VERSION@ and @DIGEST@ stand for VERSION and for so many
# DIGITS of a digest of SOURCES. Builds can share memory or packets only if such sources are equal.
foreach(source ${SOURCES})
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 ${DIGITS} DIGEST)
configure_file(${TEMPLATE} ${OUTPUT} @ONLY)
