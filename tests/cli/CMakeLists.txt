add_library(mock_card MODULE mock_card.c)
target_compile_definitions(mock_card PRIVATE _GNU_SOURCE)
set_target_properties(mock_card PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
