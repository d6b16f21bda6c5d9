/* huge-pages: maps and touches huge pages of 2 MiB until it is refused one, and says how far it came. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int main(void) {
    int count = 0;
    for (char *page;
         (page = mmap(NULL, 2 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0)) != MAP_FAILED;
         count++) {
        *page = 1;
    }
    printf("%d pages, then %s\n", count, strerror(errno));
    return 0;
}
