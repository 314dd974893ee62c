# The protocol's simulator and its scenarios: see docs/simulator.md.

file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.c)
add_library(simulation OBJECT ${simulator_sources})
target_link_libraries(simulation sinew_options)
add_executable(simulator $<TARGET_OBJECTS:simulation>)
target_link_libraries(simulator sinew_engine m)

function(add_simulation name labels)
    add_test(NAME wire/${name} COMMAND simulator ${ARGN})
    set_tests_properties(wire/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180 LABELS "${labels}")
endfunction()

add_simulation(few_seeds sanitize --seed 1 --count 10)
add_simulation(seeds "" --seed 11 --count 60)
add_simulation(relays sanitize relays --count 20)
foreach(scenario ten-million outage crowd rates sharing paths scaling memory)
    add_simulation(${scenario} "" ${scenario})
endforeach()

if(SINEW_SANITIZE)
    set(sanitizers -fsanitize=${SINEW_SANITIZE})
endif()
add_test(NAME wire/planted_faults COMMAND_EXPAND_LISTS
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/planted_faults.sh ${CMAKE_C_COMPILER}
                 $<TARGET_OBJECTS:simulation> $<TARGET_FILE:sinew_engine> -lm -pthread ${sanitizers})
set_tests_properties(wire/planted_faults PROPERTIES TIMEOUT 180)
