/* Not even its own user may trace it. */
#include <stdio.h>
#include <sys/prctl.h>

int main(void)
{
    return prctl(PR_SET_DUMPABLE, 0) != 0 || fputs("ready\n", stderr) < 0 || getchar() != EOF;
}
