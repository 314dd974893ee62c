#!/bin/bash
# Debian's parallel HDF5, built for MPICH, runs on Sinew. Each reads what the other wrote.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

pkg-config --exists hdf5-mpich || skip "libhdf5-mpich-dev is not installed"
[[ ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" "$0" "$@"
export UCX_TLS=sm,self SINEW_STATS=1

tables=$build/tests/mpi/hdf5_tables
read -ra flags < <(pkg-config --cflags --libs hdf5-mpich)
cc -x c -o "$tables" - "${flags[@]}" <<'PROGRAM'
/* tables write|read FILE. A rank writes every few columns of each table, and reads whole rows. */
#include <assert.h>
#include <hdf5.h>
#include <string.h>

enum { ROWS = 240, COLUMNS = 360 };

static const struct table {
    const char *name;
    int is_chunked, is_compressed;
    H5FD_mpio_xfer_t transfer;
} tables[] = {
    {"plain", 0, 0, H5FD_MPIO_COLLECTIVE},
    {"chunked", 1, 0, H5FD_MPIO_COLLECTIVE},
    {"compressed", 1, 1, H5FD_MPIO_COLLECTIVE},
    {"independent", 0, 0, H5FD_MPIO_INDEPENDENT},
};

static int rank, ranks;
static double values[ROWS * COLUMNS];

static hid_t create(hid_t file, const struct table *table, hid_t space)
{
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    assert(!table->is_chunked || H5Pset_chunk(layout, 2, (hsize_t[]){50, 70}) >= 0);
    assert(!table->is_compressed || H5Pset_deflate(layout, 1) >= 0);
    return H5Dcreate2(file, table->name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, layout, H5P_DEFAULT);
}

static void move(hid_t file, const struct table *table, int writes)
{
    hsize_t start[] = {writes ? 0 : rank, writes ? rank : 0};
    hsize_t step[] = {writes ? 1 : ranks, writes ? ranks : 1};
    hsize_t count[] = {ROWS / step[0], COLUMNS / step[1]};
    hid_t space = H5Screate_simple(2, (hsize_t[]){ROWS, COLUMNS}, NULL);
    hid_t set = writes ? create(file, table, space) : H5Dopen2(file, table->name, H5P_DEFAULT);
    hid_t memory = H5Screate_simple(2, count, NULL), how = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(how, table->transfer);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, step, count, NULL);
    assert(writes || H5Dread(set, H5T_NATIVE_DOUBLE, memory, space, how, values) >= 0);
    for (hsize_t i = 0; i < count[0] * count[1]; i++) {
        hsize_t row = start[0] + i / count[1] * step[0], column = start[1] + i % count[1] * step[1];
        double value = (row * COLUMNS + column) * 10 + (table - tables) + 1;
        assert(writes || values[i] == value);
        values[i] = value;
    }
    assert(!writes || H5Dwrite(set, H5T_NATIVE_DOUBLE, memory, space, how, values) >= 0);
    assert(H5Dclose(set) >= 0);
}

int main(int count, char **arguments)
{
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int writes = strcmp(arguments[1], "write") == 0;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_coll_metadata_write(access, 1);
    hid_t file = writes ? H5Fcreate(arguments[2], H5F_ACC_TRUNC, H5P_DEFAULT, access)
                        : H5Fopen(arguments[2], H5F_ACC_RDONLY, access);
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        move(file, &tables[i], writes);
    assert(H5Fclose(file) >= 0);
    return MPI_Finalize();
}
PROGRAM

on_mpich() {
    expect 0 mpiexec.hydra -n 1 "$tables" "$@"
    lacks err "sinew: rank"
}

test_mpich_reads_what_one_host_wrote() {
    expect 0 sinew run -n 3 "$tables" write tables.h5
    holds err "sinew: rank 2 paths: shm=2"
    on_mpich read tables.h5
}

test_mpich_reads_what_two_hosts_wrote() {
    expect 0 testhosts hydra -ppn 2 sinew exec "$tables" write tables.h5
    holds err "sinew: rank 3 paths: shm=1 udp=2"
    on_mpich read tables.h5
}

test_two_hosts_read_what_mpich_wrote() {
    on_mpich write tables.h5
    expect 0 testhosts hydra sinew exec "$tables" read tables.h5
    holds err "sinew: rank 1 paths: shm=0 udp=1"
}

run_tests
