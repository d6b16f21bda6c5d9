// mover WAY FROM TO: copies a file by readv and writev, sendfile, splice or copy_file_range.
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK = 1 << 16 };

static char bytes[BLOCK];

static ssize_t move(const char *way, int from, int to, const int *through) {
    if (!strcmp(way, "sendfile")) return sendfile(to, from, NULL, BLOCK);
    if (!strcmp(way, "copy_file_range")) return copy_file_range(from, NULL, to, NULL, BLOCK, 0);
    if (!strcmp(way, "splice")) {
        ssize_t size = splice(from, NULL, through[1], NULL, BLOCK, 0);
        return size > 0 ? splice(through[0], NULL, to, NULL, (size_t)size, 0) : size;
    }
    ssize_t size = readv(from, (struct iovec[]){{bytes, BLOCK / 2}, {bytes + BLOCK / 2, BLOCK / 2}}, 2);
    return size > 0 ? writev(to, &(struct iovec){bytes, (size_t)size}, 1) : size;
}

int main(int argc, char **argv) {
    int through[2];
    if (argc != 4 || pipe(through)) return 2;
    int from = open(argv[2], O_RDONLY), to = open(argv[3], O_WRONLY | O_CREAT | O_TRUNC, 0644);
    ssize_t size = 1;
    while (size > 0) size = move(argv[1], from, to, through);
    return size != 0;
}
