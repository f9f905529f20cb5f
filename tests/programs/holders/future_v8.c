/* Poses as a program with a version of V8 that does not exist yet. */
#include <stdio.h>
#include <unistd.h>

int major __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 1;
char as_large_as_v8[16 << 20];

int main(void)
{
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
