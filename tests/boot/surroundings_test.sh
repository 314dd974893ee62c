#!/bin/bash
# A program that starts with closed streams, used streams or tight limits.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# program BODY [DEFINITIONS]: builds ./program.
program() {
    printf '#include <%s.h>\n' errno pthread shmem stdio stdlib unistd >program.c
    echo "long word = 1; ${2-} int main(void) { $1 return 0; }" >>program.c
    expect 0 oshcc program.c -o program
}

test_closed_streams_stay_closed() {
    program 'char byte = 0;
        shmem_init();
        for (int fd = 0; fd <= 2; fd++)
            if (write(fd, &byte, 1) != -1 || errno != EBADF)
                return 3;
        shmem_finalize();'
    expect 0 sh -c './program <&- >&- 2>&-'
    SINEW_TRANSPORT=udp expect 0 sinew run -n 2 sh -c './program <&- >&- 2>&-'
}

test_a_stream_that_is_closed_in_main_stays_closed() {
    program 'close(1);
        shmem_init();
        if (write(1, "x", 1) != -1 || errno != EBADF)
            return 3;
        shmem_finalize();'
    expect 0 sinew run -n 2 ./program
}

test_a_crash_loses_no_line_even_if_stdout_was_used_first() {
    program 'puts("before"); fflush(stdout); shmem_init(); puts("after"); _exit(3);'
    expect 3 sinew run ./program
    equal "$(xargs <out)" "before after"
}

test_a_call_before_the_start_names_its_rank() {
    program 'shmem_long_p(&word, 2, 0);'
    # shellcheck disable=SC2016 # The ranks' shells expand it.
    expect 1 sinew run -n 3 sh -c '[ $PMI_RANK != 2 ] || exec ./program'
    holds err "sinew: rank 2 on "
}

test_main_may_end_with_pthread_exit() {
    program 'shmem_init(); shmem_finalize(); printf("ended"); pthread_exit(NULL);'
    SINEW_TRANSPORT=udp expect 0 sinew run -n 2 ./program
    holds out ended
}

test_a_thread_may_outlive_main_and_leave_finalizing_to_exit() {
    program 'static pthread_t first, second;
        shmem_init();
        first = pthread_self();
        pthread_create(&second, NULL, outlive, &first);
        pthread_exit(NULL);' 'void *outlive(void *first) {
            pthread_join(*(pthread_t *)first, NULL);
            usleep(100000);
            shmem_barrier_all();
            printf("outlived");
            return NULL;
        }'
    expect 0 sinew run -n 2 ./program
    holds out outlived
}

test_the_heap_fits_a_limit_on_file_size() {
    program 'shmem_init(); if (!shmem_malloc(1 << 20)) return 3; shmem_finalize();'
    ulimit -f $((3 << 20))
    expect 0 sinew run -n 2 ./program
    SHMEM_SYMMETRIC_SIZE=2G expect 1 sinew run -n 2 ./program
    holds err "ulimit -f"
}

test_the_heap_fits_a_limit_on_address_space_and_leaves_room() {
    program 'shmem_init();
        long *block = shmem_align(1 << 25, 1 << 20);
        if (!block || (size_t)block % (1 << 25) || shmem_malloc(1 << 30) || !malloc(1 << 29))
            return 3;
        shmem_long_p(block, 1, 0);
        shmem_finalize();'
    # shellcheck disable=SC2016 # The ranks' shells expand it.
    expect 0 sinew run -n 5 sh -c 'ulimit -v $((PMI_RANK == 3 ? 1 << 21 : 1 << 24)); exec ./program'
    SHMEM_SYMMETRIC_SIZE=2G expect 1 sinew run -n 2 sh -c 'ulimit -v 2097152; exec ./program'
    holds err "ulimit -v"
}

run_tests
