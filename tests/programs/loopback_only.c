/* A preload that keeps a server on 127.0.0.1 when it has no option for that. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind_to_loopback(int socket, const struct sockaddr *address, socklen_t size) __asm__("bind");

int bind_to_loopback(int socket, const struct sockaddr *address, socklen_t size)
{
    struct sockaddr_storage copy = {0};
    memcpy(&copy, address, size < sizeof copy ? size : sizeof copy);
    if (copy.ss_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)&copy)->sin_addr);
    if (copy.ss_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)&copy)->sin6_addr);
    return (int)syscall(SYS_bind, socket, &copy, size);
}
