/* Says of each function that the arguments name whether the linked libraries export it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    for (int i = 1; program && i < argc; i++)
        printf("figure %s %d\n", argv[i], dlsym(program, argv[i]) != NULL);
    return program == NULL;
}
