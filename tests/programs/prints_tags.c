/* Prints what tags_detect() makes of its environment, taking its arguments as a command line. */
#include "preload/host/tags.h"

#include <stdio.h>

static void print_tag(const char *key, const char *value)
{
    printf("%s=%s\n", key, value);
}

static void print_variable(const char *name, const char *value)
{
    printf("export %s=%s\n", name, value);
}

int main(int argc, char **argv)
{
    (void)argc;
    tags_detect(argv + 1, print_tag, print_variable);
    return 0;
}
