/* The three kinds of field that records are made of. Nothing here allocates.
 *
 *   number  unsigned LEB128
 *   real    a double's bits with the bytes reversed, as a number: round values come out short
 *   text    a number, then that many bytes in no particular encoding
 *
 * Running off the end sets `failed` and is otherwise harmless, so check once, at the end. */
#ifndef FORMAT_CODEC_H
#define FORMAT_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { NUMBER_MAX_SIZE = 10 };

struct encoder {
    uint8_t *at, *end;
    bool failed;
};

struct decoder {
    const uint8_t *at, *end;
    bool failed;
};

/* Not terminated. */
struct span {
    const char *start;
    size_t size;
};

static inline struct span span_of(const char *string)
{
    return (struct span){string, string ? strlen(string) : 0};
}

static inline struct encoder encoder_of(void *buffer, size_t size)
{
    return (struct encoder){buffer, (uint8_t *)buffer + size, false};
}

static inline struct decoder decoder_of(const void *bytes, size_t size)
{
    return (struct decoder){bytes, (const uint8_t *)bytes + size, false};
}

/* For a caller that knows there is room. Returns the end. */
static inline uint8_t *encode_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static inline uint64_t number_of_real(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return __builtin_bswap64(bits);
}

static inline double real_of_number(uint64_t number)
{
    uint64_t bits = __builtin_bswap64(number);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool has_room_for(struct encoder *out, size_t size)
{
    if (__builtin_expect((size_t)(out->end - out->at) >= size, 1))
        return true;
    out->failed = true;
    return false;
}

/* Needs NUMBER_MAX_SIZE bytes of room, whatever the value. */
static inline void put_number(struct encoder *out, uint64_t value)
{
    if (has_room_for(out, NUMBER_MAX_SIZE))
        out->at = encode_number(out->at, value);
}

static inline void put_real(struct encoder *out, double value)
{
    put_number(out, number_of_real(value));
}

static inline void put_bytes(struct encoder *out, const void *bytes, size_t size)
{
    if (size > 0 && has_room_for(out, size)) {
        memcpy(out->at, bytes, size);
        out->at += size;
    }
}

static inline void put_text(struct encoder *out, struct span text)
{
    put_number(out, text.size);
    put_bytes(out, text.start, text.size);
}

static inline bool has_more(const struct decoder *in)
{
    return in->at < in->end && !in->failed;
}

/* For bytes that this process wrote itself: it looks for no end. Steps past the number. */
static inline uint64_t decode_number(const uint8_t **at)
{
    uint64_t value = *(*at)++;
#pragma GCC unroll 9
    for (unsigned shift = 7; shift < 64; shift += 7) {
        if (!(value >> shift & 1))
            break;
        value += ((uint64_t) * (*at)++ - 1) << shift; /* less the bit that said there is more */
    }
    return value;
}

static inline uint64_t get_number(struct decoder *in)
{
    const uint8_t *at = in->at;
    uint64_t value = 0;
#pragma GCC unroll 10
    for (unsigned i = 0; i < NUMBER_MAX_SIZE; i++) {
        if (__builtin_expect(at + i >= in->end, 0))
            break;
        value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
        if (at[i] < 0x80) {
            in->at = at + i + 1;
            return value;
        }
    }
    in->at = in->end;
    in->failed = true;
    return 0;
}

static inline double get_real(struct decoder *in)
{
    return real_of_number(get_number(in));
}

static inline struct span get_text(struct decoder *in)
{
    uint64_t size = get_number(in);
    if (size > (size_t)(in->end - in->at)) {
        in->failed = true;
        size = 0;
    }
    in->at += size;
    return (struct span){(const char *)in->at - size, size};
}

#endif
