# Writes OUTPUT, which defines release_name from VERSION and the contents of SOURCES.
foreach(source ${SOURCES})
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 8 digest)
file(WRITE ${OUTPUT}
     "#include \"boot/release.h\"\n\nconst char release_name[] = \"${VERSION}+${digest}\";\n")
