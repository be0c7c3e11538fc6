// Made by scripts/fit_math.c. The highest power is first.
#if WIDTH == 32

static const struct twofold TWOFOLD_LN2 = {0x1.62e43p-1, -0x1.05c61p-29};
static const struct twofold TWOFOLD_LOG2_E = {0x1.715476p+0, 0x1.4ae0cp-26};
static const struct twofold TWOFOLD_LN10 = {0x1.26bb1cp+1, -0x1.12aabap-25};
static const struct twofold TWOFOLD_LOG10_E = {0x1.bcb7b2p-2, -0x1.5b235ep-27};
static const struct twofold TWOFOLD_THIRD = {0x1.555556p-2, -0x1.555556p-27};
static const struct twofold TWOFOLD_HALF_PI = {0x1.921fb6p+0, -0x1.777a5cp-25};
static const real HALF_PI_THIRD_WORD = -0x1.ee59dap-50;
// (expm1(t) - t - t^2/2) / (t^3/2)
static const real EXP_CUBIC[] = {
    0x1.a0f88ap-12, 0x1.6d112cp-9, 0x1.1110f6p-6, 0x1.55551ap-4,
    0x1.555556p-2,
};
// (log1p(t) - t + t^2/2) / (t^3/2)
static const real LOG_CUBIC[] = {
    -0x1.556f8ep-2, 0x1.99b792p-2, -0x1p-1, 0x1.555556p-1,
};
// As LOG_RECIPROCALS and LOG_TABLE. A sum of one `high` and an exponent times another is exact.
static const struct logarithm_row { real inverse, high, low; } LOG_ROWS[] = {
    {0x1p+0, 0x0p+0, 0x0p+0}, {0x1.fp-1, 0x1.042p-5, -0x1.44ec32p-18},
    {0x1.e2p-1, 0x1.eeap-5, 0x1.8e0036p-20}, {0x1.d4p-1, 0x1.701p-4, -0x1.67a8aap-19},
    {0x1.c8p-1, 0x1.da7p-4, 0x1.3b1c22p-19}, {0x1.bap-1, 0x1.2d18p-3, -0x1.ef3798p-19},
    {0x1.bp-1, 0x1.5bf8p-3, -0x1.fca55ep-18}, {0x1.a4p-1, 0x1.95a8p-3, -0x1.291848p-18},
    {0x1.9ap-1, 0x1.c7p-3, -0x1.0e43fcp-21}, {0x1.9p-1, 0x1.f99p-3, 0x1.c6cb3cp-19},
    {0x1.86p-1, 0x1.16b4p-2, 0x1.ccbadp-18}, {0x1.7ep-1, 0x1.2bfp-2, -0x1.f0646ep-19},
    {0x1.74p-1, 0x1.4718p-2, 0x1.b84e38p-19}, {0x1.6cp-1, 0x1.5d5cp-2, -0x1.10535p-21},
    {0x1.64p-1, 0x1.741cp-2, 0x1.876c68p-18}, {0x1.5cp-1, 0x1.8b64p-2, -0x1.95dd34p-20},
    {0x1.56p-1, 0x1.9d34p-2, -0x1.415ea2p-18}, {0x1.4ep-1, 0x1.b57p-2, -0x1.7eee76p-20},
    {0x1.48p-1, 0x1.c8p-2, -0x1.8e2eaap-20}, {0x1.42p-1, 0x1.dae8p-2, -0x1.56f66ep-19},
    {0x1.3cp-1, 0x1.ee2cp-2, -0x1.ea94bep-18}, {0x1.36p-1, 0x1.00e6p-1, -0x1.46937ep-19},
    {0x1.3p-1, 0x1.0ae8p-1, -0x1.23a5f6p-18}, {0x1.2ap-1, 0x1.151cp-1, 0x1.fb794cp-20},
    {0x1.24p-1, 0x1.1f86p-1, 0x1.afe30cp-20}, {0x1.2p-1, 0x1.2696p-1, 0x1.089a6ep-20},
    {0x1.1ap-1, 0x1.315ep-1, -0x1.6ef2fep-19}, {0x1.16p-1, 0x1.38aep-1, 0x1.0b8cbcp-20},
    {0x1.12p-1, 0x1.401ap-1, -0x1.ef6d1ap-20}, {0x1.0cp-1, 0x1.4b7p-1, -0x1.48347ap-20},
    {0x1.08p-1, 0x1.5322p-1, 0x1.c4d0dp-18}, {0x1.04p-1, 0x1.5af4p-1, 0x1.70d928p-23},
    {0x1p-1, 0x1.62e4p-1, 0x1.7f7d1cp-20},
};
// (sin(x) - x) / x^3, where t = x^2
static const real SINE_CUBIC[] = {
    0x1.6db8acp-19, -0x1.a01396p-13, 0x1.11110ep-7, -0x1.555556p-3,
};
// (cos(x) - 1 + t) / t^2, where t = x^2/2
static const real COSINE_QUARTIC[] = {
    0x1.9bd314p-12, -0x1.6c12c8p-7, 0x1.555554p-3,
};
// (atan(x) - x) / x^3, where t = x^2
static const real ARCTANGENT_CUBIC[] = {
    -0x1.0841e6p-4, 0x1.b80f24p-4, -0x1.242028p-3, 0x1.99973p-3,
    -0x1.555554p-2,
};
// (asin(x) - x) / x^3, where t = x^2
static const real ARCSINE_CUBIC[] = {
    0x1.13fed4p-5, 0x1.18f91ep-6, 0x1.fd8da2p-6, 0x1.6d5bbap-5,
    0x1.33343p-4, 0x1.555554p-3,
};
static const struct twofold TWOFOLD_GAMMA_LINEAR = {0x1.b0ee6p-2, 0x1.c824f4p-28};
static const struct twofold TWOFOLD_GAMMA_SQUARE = {0x1.4a34ccp-2, 0x1.2983eap-28};
// ln gamma(2 + t), less those two terms, over t^3
static const real GAMMA_CUBIC[] = {
    0x1.cf74b8p-14, -0x1.035eb6p-12, 0x1.0a4a5ep-11, -0x1.37a8c8p-10,
    0x1.7ae066p-9, -0x1.e40842p-8, 0x1.51322ap-6, -0x1.13e002p-4,
};
static const real REAL_LN_ROOT_TWO_PI = 0x1.d67f1cp-1;
// x times the rest of Stirling's series, where t = 1/x^2
static const real STIRLING_RATIO[] = {
    -0x1.6a710ep-9, 0x1.55554ep-4,
};

#else

static const struct twofold TWOFOLD_LN2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const struct twofold TWOFOLD_LOG2_E = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
static const struct twofold TWOFOLD_LN10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
static const struct twofold TWOFOLD_LOG10_E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
static const struct twofold TWOFOLD_THIRD = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
static const struct twofold TWOFOLD_HALF_PI = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
static const real HALF_PI_THIRD_WORD = -0x1.f1976b7ed8fbcp-110;
// (expm1(t) - t - t^2/2) / (t^3/2)
static const real EXP_CUBIC[] = {
    0x1.1f66eff4fc984p-28, 0x1.af38c67fbb53ep-25, 0x1.27e4e1ed9933ep-21, 0x1.71de0da24602dp-18,
    0x1.a01a01a47ccd9p-15, 0x1.a01a01a7c73cp-12, 0x1.6c16c16c167dfp-9, 0x1.11111111109afp-6,
    0x1.5555555555555p-4, 0x1.5555555555556p-2,
};
// (log1p(t) - t + t^2/2) / (t^3/2)
static const real LOG_CUBIC[] = {
    -0x1.99df89bcb29fcp-3, 0x1.c768bd7214a3ep-3, -0x1.fffffb85f7de4p-3, 0x1.249246b377d8p-2,
    -0x1.555555556111cp-2, 0x1.99999999a6672p-2, -0x1.fffffffffffffp-2, 0x1.5555555555555p-1,
};
// As LOG_RECIPROCALS and LOG_TABLE. A sum of one `high` and an exponent times another is exact.
static const struct logarithm_row { real inverse, high, low; } LOG_ROWS[] = {
    {0x1p+0, 0x0p+0, 0x0p+0}, {0x1.fp-1, 0x1.0415d89e78p-5, -0x1.dddc7f461c516p-44},
    {0x1.e2p-1, 0x1.eea31c0068p-5, 0x1.c3dd83606d891p-44}, {0x1.d4p-1, 0x1.700d30aeacp-4, 0x1.c1e8da99ded32p-49},
    {0x1.c8p-1, 0x1.da72763844p-4, 0x1.a89401fa71733p-46}, {0x1.bap-1, 0x1.2d1610c868p-3, 0x1.39d6ccb81b4a1p-47},
    {0x1.bp-1, 0x1.5bf406b544p-3, -0x1.27023eb68981cp-46}, {0x1.a4p-1, 0x1.95a5adcf7p-3, 0x1.7f22858a0ff6fp-47},
    {0x1.9ap-1, 0x1.c6ffbc6fp-3, 0x1.ee138d3a69d43p-44}, {0x1.9p-1, 0x1.f991c6cb3cp-3, -0x1.90d04cd7cc834p-44},
    {0x1.86p-1, 0x1.16b5ccbadp-2, -0x1.23299042d74bfp-44}, {0x1.7ep-1, 0x1.2bef07cdc9p-2, 0x1.a9cfa4a5004f4p-45},
    {0x1.74p-1, 0x1.4718dc271cp-2, 0x1.06c18fb4c14c5p-44}, {0x1.6cp-1, 0x1.5d5bddf596p-2, -0x1.a0b2a08a465dcp-47},
    {0x1.64p-1, 0x1.741d876c68p-2, -0x1.13a7b5b11cfa7p-44}, {0x1.5cp-1, 0x1.8b639a88b3p-2, -0x1.05ae1e5e7047p-45},
    {0x1.56p-1, 0x1.9d32bea15fp-2, -0x1.6279e10d0c0bp-45}, {0x1.4ep-1, 0x1.b56fa04463p-2, -0x1.bdab6b49ef99bp-44},
    {0x1.48p-1, 0x1.c7ff9c7455p-2, 0x1.324911f56db29p-44}, {0x1.42p-1, 0x1.dae75484c9p-2, 0x1.856f4a7c8e7a6p-44},
    {0x1.3cp-1, 0x1.ee2a156b41p-2, 0x1.f27f45a470251p-45}, {0x1.36p-1, 0x1.00e5ae5b208p-1, -0x1.53ba3b1727b1cp-47},
    {0x1.3p-1, 0x1.0ae76e2d058p-1, -0x1.82de51de06076p-44}, {0x1.2ap-1, 0x1.151c3f6f298p-1, -0x1.edd97a293ae49p-45},
    {0x1.24p-1, 0x1.1f8635fc618p-1, -0x1.a7242c9fe81d3p-45}, {0x1.2p-1, 0x1.269621134d8p-1, 0x1.c93c1df5bb3b6p-44},
    {0x1.1ap-1, 0x1.315da443408p-1, -0x1.74e93c5a0ed9cp-45}, {0x1.16p-1, 0x1.38ae2171978p-1, -0x1.18b7abb5569a4p-45},
    {0x1.12p-1, 0x1.4019c2125c8p-1, 0x1.498c367879c5ap-44}, {0x1.0cp-1, 0x1.4b6fd6f971p-1, -0x1.f047750959d5fp-44},
    {0x1.08p-1, 0x1.5322e268678p-1, 0x1.5ccc45d257531p-47}, {0x1.04p-1, 0x1.5af405c3648p-1, 0x1.dfa63ac10c9fbp-45},
    {0x1p-1, 0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45},
};
// (sin(x) - x) / x^3, where t = x^2
static const real SINE_CUBIC[] = {
    -0x1.ab13654fd392ap-41, 0x1.61217781a8ccdp-33, -0x1.ae6454093c147p-26, 0x1.71de3a545b148p-19,
    -0x1.a01a01a01990ap-13, 0x1.111111111111p-7, -0x1.5555555555555p-3,
};
// (cos(x) - 1 + t) / t^2, where t = x^2/2
static const real COSINE_QUARTIC[] = {
    -0x1.907999e6897e2p-30, 0x1.1eeb634b132cdp-23, -0x1.27e4fa1272706p-17, 0x1.a01a019f4a826p-12,
    -0x1.6c16c16c16955p-7, 0x1.5555555555555p-3,
};
// (atan(x) - x) / x^3, where t = x^2
static const real ARCTANGENT_CUBIC[] = {
    -0x1.3a27dd63af0a7p-6, 0x1.415ebcba15fd3p-5, -0x1.a09838b71a7cfp-5, 0x1.dfe60585956a5p-5,
    -0x1.10fa73c8057afp-4, 0x1.3b1262bf324fdp-4, -0x1.745d0b25982f3p-4, 0x1.c71c71852a359p-4,
    -0x1.2492492436016p-3, 0x1.9999999999349p-3, -0x1.5555555555555p-2,
};
// (asin(x) - x) / x^3, where t = x^2
static const real ARCSINE_CUBIC[] = {
    0x1.d72b2bc8155f7p-6, -0x1.e6aaa8a0a04ccp-7, 0x1.1d189408314eep-6, 0x1.65a9c4dfcf8b2p-8,
    0x1.52420b04b37bep-7, 0x1.782651caa6547p-7, 0x1.c9cf07674736ap-7, 0x1.1c4d35cf95421p-6,
    0x1.6e8bb1c8209a2p-6, 0x1.f1c71c1db0623p-6, 0x1.6db6db6e31f13p-5, 0x1.3333333332ecap-4,
    0x1.5555555555556p-3,
};
static const struct twofold TWOFOLD_GAMMA_LINEAR = {0x1.b0ee6072093cep-2, 0x1.6cb90701fbfabp-58};
static const struct twofold TWOFOLD_GAMMA_SQUARE = {0x1.4a34cc4a60fa6p-2, 0x1.1873d8912200cp-56};
// ln gamma(2 + t), less those two terms, over t^3
static const real GAMMA_CUBIC[] = {
    0x1.0a04108f8a27bp-24, -0x1.17d35e737d499p-23, 0x1.b863b492a8cb4p-23, -0x1.d294909aa3c57p-22,
    0x1.00e116f315c51p-20, -0x1.1235cbe59be82p-19, 0x1.25930276761b1p-18, -0x1.3cb7b2e450ffp-17,
    0x1.580de8ad098d2p-16, -0x1.78de772794decp-15, 0x1.a127b0a141102p-14, -0x1.d3fd4c215e716p-13,
    0x1.0b36af8677a25p-11, -0x1.38ac5c2c3bb44p-10, 0x1.7add6eadb69e5p-9, -0x1.e404fc218f36fp-8,
    0x1.51322ac7d8484p-6, -0x1.13e001a557607p-4,
};
static const real REAL_LN_ROOT_TWO_PI = 0x1.d67f1c864beb5p-1;
// x times the rest of Stirling's series, where t = 1/x^2
static const real STIRLING_RATIO[] = {
    -0x1.afc0c28478c19p-10, 0x1.b6df863499cb2p-11, -0x1.380e6901a0782p-11, 0x1.a019fcc8e3ecap-11,
    -0x1.6c16c16baa86fp-9, 0x1.5555555555552p-4,
};

#endif
