# The protocol's simulator and its scenarios: see docs/simulator.md.

file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.c)
add_executable(simulator ${simulator_sources})
target_link_libraries(simulator sinew_engine m)

function(add_simulation name labels)
    add_test(NAME wire/${name} COMMAND simulator ${ARGN})
    set_tests_properties(wire/${name} PROPERTIES TIMEOUT 180 LABELS "${labels}")
endfunction()

add_simulation(few_seeds sanitize --seed 1 --count 20)
add_simulation(seeds "" --seed 21 --count 60)
foreach(scenario ten-million outage crowd)
    add_simulation(${scenario} "" ${scenario})
endforeach()
