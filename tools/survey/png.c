/* The framing of an indexed-colour PNG around libdeflate's stream, and base 64. */
#include "tools/survey/png.h"

#include "tools/cli/message.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#define DEFLATE_LEVEL 9
#define SIGNATURE "\x89PNG\r\n\x1A\n"
#define BITS_PER_PIXEL 8
#define INDEXED_COLOUR 3
#define MOST_COLOURS 256
#define ROOM_FOR_FRAMING 1024 /* the signature, the header, a whole palette and five chunks' frames */

static uint8_t *put_big_endian(uint8_t *out, uint32_t value, int bytes)
{
    while (bytes-- > 0)
        *out++ = (uint8_t)(value >> 8 * bytes);
    return out;
}

static uint8_t *put_png_chunk(uint8_t *out, const char type[4], const void *data, size_t size)
{
    uint8_t *checked = put_big_endian(out, (uint32_t)size, 4),
            *end = mempcpy(mempcpy(checked, type, 4), data, size);
    return put_big_endian(end, libdeflate_crc32(0, checked, (size_t)(end - checked)), 4);
}

static char *base64(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    char *text = hw_allocate(size / 3 + 2, 4), *out = text;
    for (size_t first = 0; first < size; first += 3) {
        uint32_t group = 0;
        for (size_t i = first; i < first + 3; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = digits[first + i <= size ? group >> (18 - 6 * i) & 63 : 64];
    }
    return text;
}

char *hw_png_in_base64(const uint8_t *pixels, size_t width, size_t height, const uint32_t *palette,
                       size_t colours)
{
    size_t size = (1 + width) * height; /* each row opens with its filter, and 0 is none */
    uint8_t *rows = hw_allocate(size, 1);
    for (size_t y = 0; y < height; y++)
        memcpy(rows + y * (1 + width) + 1, pixels + y * width, width);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!compressor)
        hw_die("out of memory");
    size_t room = libdeflate_zlib_compress_bound(compressor, size);
    uint8_t *stream = hw_allocate(room, 1), *file = hw_allocate(room + ROOM_FOR_FRAMING, 1);
    size_t stream_size = libdeflate_zlib_compress(compressor, rows, size, stream, room);
    libdeflate_free_compressor(compressor);

    uint8_t header[13] = {[8] = BITS_PER_PIXEL, INDEXED_COLOUR}, table[3 * MOST_COLOURS] = {0};
    put_big_endian(put_big_endian(header, (uint32_t)width, 4), (uint32_t)height, 4);
    for (size_t i = 0; i < colours; i++)
        put_big_endian(table + 3 * i, palette[i], 3);
    uint8_t *end = put_png_chunk(mempcpy(file, SIGNATURE, strlen(SIGNATURE)), "IHDR", header, sizeof header);
    end = put_png_chunk(end, "PLTE", table, 3 * colours);
    end = put_png_chunk(end, "tRNS", &(uint8_t){0}, 1);
    end = put_png_chunk(end, "IDAT", stream, stream_size);
    end = put_png_chunk(end, "IEND", "", 0);
    char *text = base64(file, (size_t)(end - file));
    free(rows);
    free(stream);
    free(file);
    return text;
}
