#include <stdbool.h>

enum mode { ADD, SCALE };
typedef struct { unsigned char channel[CHANNELS]; bool seen; double weight; } pixel;
struct settings { enum mode mode; float by; };

void tint(pixel *pixels, int n, struct settings settings)
{
    for (int i = 0; i < n; i++) {
        pixels[i].weight = settings.mode == ADD ? pixels[i].weight + settings.by : pixels[i].weight * settings.by;
        pixels[i].seen = true;
    }
}

pixel darkest(const pixel *pixels, int n)
{
    pixel best = pixels[0];
    for (int i = 1; i < n; i++)
        if (pixels[i].channel[0] < best.channel[0]) best = pixels[i];
    return best;
}

/* Names that the generated module uses too. */
typedef struct { int code; } Error;
typedef struct { int value; } Context;
typedef struct { int value; Error error; } Result;

Result halve(Context context) { return (Result){context.value / 2, {context.value % 2}}; }

/* With `at` past the channels, this stores into the flag. */
void smudge(pixel *pixels, int at) { pixels->channel[at] = 200; }
