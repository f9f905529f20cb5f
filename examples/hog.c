/* A report generator with one function that takes far more memory than it should.
 * Four call paths reach createMemoryHog, with bytes in the ratio 1:2:2:4. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP_NAME __attribute__((noinline))

enum { ROWS = 4000, SETTINGS = 2000, LOG_LINES = 200000 };

/* Builds a whole table in memory only to add up one cell of each row. */
KEEP_NAME long createMemoryHog(size_t width)
{
    static long *table[ROWS];
    long sum = 0;
    for (size_t row = 0; row < ROWS; row++) {
        table[row] = malloc(width * sizeof(long));
        if (!table[row])
            exit(1);
        for (size_t column = 0; column < width; column++)
            table[row][column] = (long)(row + column);
    }
    for (size_t row = 0; row < ROWS; row++) {
        sum += table[row][row % width];
        free(table[row]);
    }
    return sum;
}

KEEP_NAME long weeklySummary(void)
{
    return createMemoryHog(2000) / 7;
}

KEEP_NAME long weeklyReport(void)
{
    return createMemoryHog(1000) + weeklySummary();
}

KEEP_NAME long yearlySummary(void)
{
    return createMemoryHog(4000) / 365;
}

KEEP_NAME long yearlyReport(void)
{
    return createMemoryHog(2000) + yearlySummary();
}

KEEP_NAME void loadSettings(char **settings)
{
    for (int i = 0; i < SETTINGS; i++)
        settings[i] = calloc(1, 8192);
}

KEEP_NAME size_t writeLog(void)
{
    size_t length = 0;
    for (int i = 0; i < LOG_LINES; i++) {
        char *line = malloc(128);
        if (line)
            length += (size_t)snprintf(line, 128, "step %d", i);
        free(line);
    }
    return length;
}

int main(void)
{
    static char *settings[SETTINGS];
    loadSettings(settings);
    long total = weeklyReport() + yearlyReport();
    printf("total %ld, %zu bytes of log\n", total, writeLog());
    return 0;
}
