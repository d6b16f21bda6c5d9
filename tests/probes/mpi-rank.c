// mpi-rank: joins an Open MPI job, meets the other ranks, and prints "RANK of SIZE: CPU..." with the CPUs it may use.
// The library is loaded at run time, so that building the probes needs no MPI headers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void *symbol(const char *name) {
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    void *found = library ? dlsym(library, name) : NULL;
    if (!found) {
        fprintf(stderr, "mpi-rank: %s\n", dlerror());
        exit(1);
    }
    return found;
}

int main(void) {
    int (*init)(int *, char ***) = symbol("MPI_Init");
    int (*rank_in)(void *, int *) = symbol("MPI_Comm_rank");
    int (*size_of)(void *, int *) = symbol("MPI_Comm_size");
    int (*barrier)(void *) = symbol("MPI_Barrier");
    int (*finalize)(void) = symbol("MPI_Finalize");
    void *world = symbol("ompi_mpi_comm_world");
    int rank, size;
    cpu_set_t cpus;
    if (init(NULL, NULL) || rank_in(world, &rank) || size_of(world, &size) || barrier(world)) return 1;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 1;
    printf("%d of %d:", rank, size);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus)) printf(" %d", cpu);
    }
    printf("\n");
    return finalize();
}
