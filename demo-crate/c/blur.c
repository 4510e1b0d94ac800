/* A 3x3 Gaussian blur of a w by h image of floats. The border of dst is left as it is. */
void blur(const float *src, float *dst, int w, int h)
{
    for (int y = 1; y < h - 1; y++) {
        const float *above = src + (y - 1) * w, *row = src + y * w, *below = src + (y + 1) * w;
        for (int x = 1; x < w - 1; x++) {
            float corners = above[x - 1] + above[x + 1] + below[x - 1] + below[x + 1];
            float sides = above[x] + row[x - 1] + row[x + 1] + below[x];
            dst[y * w + x] = 0.0625f * corners + 0.125f * sides + 0.25f * row[x];
        }
    }
}
