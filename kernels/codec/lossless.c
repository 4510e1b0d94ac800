/* Pieces of lossless image and audio formats. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static int nearest_neighbour(int left, int up, int corner)
{
    int to_left = abs(up - corner), to_up = abs(left - corner), to_corner = abs(left + up - 2 * corner);
    if (to_left <= to_up && to_left <= to_corner)
        return left;
    return to_up <= to_corner ? up : corner;
}

/* Undoes the prediction of one row. It returns 0 for an unknown method. */
int unfilter(unsigned char *row, const unsigned char *above, size_t length, size_t depth, int method)
{
    size_t i;
    switch (method) {
    case 0:
        break;
    case 1:
        for (i = depth; i < length; ++i) row[i] += row[i - depth];
        break;
    case 2:
        for (i = 0; i != length; ++i) row[i] += above[i];
        break;
    case 4:
        for (i = 0; i != depth; ++i) row[i] += above[i];
        for (; i < length; ++i) row[i] += nearest_neighbour(row[i - depth], above[i], above[i - depth]);
        break;
    default:
        return 0;
    }
    return 1;
}

uint32_t checksum(const uint8_t *data, size_t length)
{
    uint32_t table[256], crc = ~0u;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t c = byte;
        for (int bit = 8; bit--;)
            c = c & 1 ? 0xEDB88320u ^ (c >> 1) : c >> 1;
        table[byte] = c;
    }
    while (length--)
        crc = table[(crc ^ *data++) & 0xFF] ^ (crc >> 8);
    return ~crc;
}

/* Pairs of a count and a value. It returns the bytes written, or -1 if they do not fit. */
long expand_runs(const uint8_t *in, int pairs, uint8_t *out, long room)
{
    uint8_t *const start = out;
    for (; pairs > 0; pairs--, in += 2) {
        int count = in[0] & 7;
        if (count > room - (out - start))
            goto full;
        while (count--)
            *out++ = in[1];
    }
    return out - start;
full:
    return -1;
}

/* Fields of up to 8 bits, highest bit first. */
void unpack_bits(const uint8_t *packed, uint8_t *fields, int n, int width)
{
    for (int i = 0, at = 0; i < n; i++, at += width) {
        unsigned two = packed[at >> 3] << 8 | packed[(at >> 3) + 1];
        fields[i] = two >> (16 - width - (at & 7)) & ((1u << width) - 1);
    }
}

/* Four bits a sample, with a step that adapts. */
void decode_adaptive(const uint8_t *codes, int16_t *pcm, int n)
{
    static const int16_t steps[] = { 7, 11, 17, 26, 40, 61, 93, 142, 217, 331, 505, 771, 1177, 1796, 2741, 4183 };
    static const signed char moves[8] = { -1, -1, -1, -1, 1, 2, 3, 4 };
    const int last = sizeof steps / sizeof steps[0] - 1;
    int level = 0, index = 0;
    for (int i = 0; i < n; i++) {
        int code = i & 1 ? codes[i / 2] >> 4 : codes[i / 2] & 15;
        int change = (2 * (code & 7) + 1) * steps[index] / 8;
        level += code & 8 ? -change : change;
        if (level > 32767) level = 32767;
        else if (level < -32768) level = -32768;
        index += moves[code & 7];
        if (index < 0) index = 0;
        if (index > last) index = last;
        pcm[i] = (int16_t)level;
    }
}

/* The first `order` samples are given, and the rest are predicted from them. */
void restore_signal(const int32_t *residual, int n, const int16_t *weights, int order, int32_t *samples)
{
    int32_t *data = samples + order;
    for (int i = 0; i < n; i++) {
        int64_t sum = 0;
        const int32_t *past = data + i;
        for (int j = 0; j < order; j++)
            sum += (int64_t)weights[j] * *(--past);
        data[i] = residual[i] + (int32_t)(sum >> 18);
    }
}
