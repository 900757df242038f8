cmake_minimum_required(VERSION 3.18)
project(example C)
enable_testing()

find_program(WQEKIT wqekit REQUIRED)

# Each test is a run of its own, so a finding fails the test that caused it.
function(add_rdma_test name target)
  add_test(
    NAME ${name}
    COMMAND ${WQEKIT} run --where --min-wqes 1 --report ${CMAKE_BINARY_DIR}/${name}.sarif
            -- $<TARGET_FILE:${target}> ${ARGN}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
endfunction()

add_executable(own-ring ../own-ring.c)
target_compile_options(own-ring PRIVATE -g)
target_link_libraries(own-ring ibverbs mlx5)

add_rdma_test(sound own-ring)
add_rdma_test(planted-bug own-ring lkey-byte-order)
