// Made by scripts/fit_math.c. Coefficients have two integer bits, and the highest power is first.
#if WIDTH == 32

static const struct extended LN2_HIGH = {0xb17217f8, -1, 0};
static const struct extended LN2_LOW = {0xb8c21951, -35, 1};
static const struct extended LOG2_E = {0xb8aa3b29, 0, 0};
static const struct extended LN10_HIGH = {0x935d8dde, 1, 0};
static const struct extended LN10_LOW = {0xaaaea7d2, -32, 1};
static const struct extended LOG10_E = {0xde5bd8a9, -2, 0};
static const struct extended PI = {0xc90fdaa2, 1, 0};
static const struct extended LN_ROOT_TWO_PI = {0xeb3f8e43, -1, 0};
// The first word is the whole part.
static const bits TWO_OVER_PI[] = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ac
};
// expm1(t) / t
static const bits EXPM1_RATIO[] = {
    0x000342ad, 0x0016d75c, 0x00888862, 0x02aaa959, 0x0aaaaaab, 0x20000005, 0x40000000,
};
// log1p(t) / t
static const bits LOG1P_RATIO[] = {
    0xf8b100e3, 0x081ad1d6, 0xf80d06b4, 0x09164437, 0xf5550a71, 0x0ccd1f96, 0xf0000095, 0x155554af,
    0xe0000000, 0x40000000,
};
// (log1p(z) - z) / z^2, where t = 16 z
static const bits LOG_TAIL[] = {
    0xfffff554, 0x0000cce0, 0xfff00000, 0x01555555, 0xe0000000,
};
// 256 / (1 + i/32), rounded, and the logarithm of 256 over that, in fixed point.
static const uint16_t LOG_RECIPROCALS[] = {
    256, 248, 241, 234, 228, 221, 216, 210, 205, 200, 195, 191, 186, 182, 178, 174, 171,
    167, 164, 161, 158, 155, 152, 149, 146, 144, 141, 139, 137, 134, 132, 130, 128,
};
static const struct pair LOG_TABLE[] = {
    {0x00000000, 0x00000000}, {0x0000820a, 0xec4f3a22}, {0x0000f751, 0x8e0035c4}, {0x0001700d, 0x30aeac0e},
    {0x0001da72, 0x7638446a}, {0x00025a2c, 0x2190d027}, {0x0002b7e8, 0x0d6a87b6}, {0x00032b4b, 0x5b9ee030},
    {0x00038dff, 0x78de01ee}, {0x0003f323, 0x8d96766f}, {0x00045ad7, 0x32eb3edd}, {0x0004afbc, 0x1f3724d5},
    {0x00051c63, 0x709c7107}, {0x0005756f, 0x77d657cc}, {0x0005d076, 0x1db19eec}, {0x00062d8e, 0x6a22cb7d},
    {0x000674ca, 0xfa857b4f}, {0x0006d5be, 0x81118a42}, {0x00071ffe, 0x71d15532}, {0x00076b9d, 0x52132585},
    {0x0007b8a8, 0x55ad04f9}, {0x0008072d, 0x72d903d6}, {0x0008573b, 0x71682a7d}, {0x0008a8e1, 0xfb794b09},
    {0x0008fc31, 0xafe30b2c}, {0x000934b1, 0x089a6dc9}, {0x00098aed, 0x221a0346}, {0x0009c571, 0x0b8cbb74},
    {0x000a00ce, 0x1092e54a}, {0x000a5b7e, 0xb7cb8610}, {0x000a9917, 0x13433c2c}, {0x000ad7a0, 0x2e1b24f0},
    {0x000b1721, 0x7f7d1cf8},
};
// sin(x) / x, where t = x^2 / 2
static const bits SINE_RATIO[] = {
    0x0000b65b, 0xffe5ff12, 0x0222220f, 0xeaaaaaab, 0x40000000,
};
// cos(x), where t = x^2 / 2
static const bits COSINE[] = {
    0x00066419, 0xff49fc3f, 0x0aaaa9d4, 0xc0000008, 0x40000000,
};
// atan(x) / x, where t = 2 x^2
static const bits ARCTANGENT_RATIO[] = {
    0xffe1972a, 0x006be231, 0xfedc786d, 0x03331d72, 0xf55555fd, 0x3fffffff,
};
// erf(x) / x, where t = x^2 / 2
static const bits ERF_RATIO[] = {
    0xffebba0c, 0x007621d4, 0xfe43309a, 0x0558a983, 0xf23eb1bb, 0x1ce2f090, 0xcfdb1733, 0x48375d41,
};
// Row r: 2^r erfc(x) exp(x^2), where x = 2^(r - 1) (t + 3/2).
static const bits SCALED_ERFC[][13] = {{
    0x0000000b, 0xffffffbe, 0x0000016c, 0xfffff850, 0x000027f0, 0xffff39b4, 0x0003a875, 0xffefab29,
    0x004464bd, 0xfef61883, 0x03b20127, 0xf4399155, 0x2071aa9d,
}, {
    0x00001286, 0xffffc144, 0x0000bf6d, 0xfffd9fd4, 0x00075151, 0xffea4f20, 0x003dce0b, 0xff576098,
    0x01b65945, 0xfbc8eb8b, 0x09bf5139, 0xeb0e677c, 0x2929b5ff,
}, {
    0x0004b57e, 0xfff57d67, 0x001330de, 0xffd72074, 0x00566066, 0xff4fd98a, 0x015e72f1, 0xfd5843e3,
    0x05027311, 0xf6d37ce6, 0x1043fe1b, 0xe42951b3, 0x2dd304fa,
}, {
    0x002aa666, 0xffb5bf2c, 0x005d75b6, 0xff615360, 0x011595eb, 0xfe3133d7, 0x02fa1261, 0xfb23dcff,
    0x07d933b5, 0xf377ca38, 0x13c7764a, 0xe1280994, 0x2f806909,
}, {
    0x0062daf2, 0xff64fcf1, 0x00a20341, 0xff044380, 0x019f054e, 0xfd7e992a, 0x03d85a53, 0xfa18879a,
    0x09099d37, 0xf23687ae, 0x14f67f45, 0xe03b884f, 0x2ffa8d8c,
}, {
    0x007eda61, 0xff3f79a8, 0x00bce1cd, 0xfee21384, 0x01d0aa4c, 0xfd419604, 0x0420139d, 0xf9c653b2,
    0x09633c36, 0xf1db94e7, 0x15496453, 0xdffcb2e6, 0x301a3d12,
}};
// 1 / gamma(1 + t), with two integer bits in two words.
static const struct pair RECIPROCAL_GAMMA[] = {
    {0xffffffff, 0xfefbdc45}, {0x00000000, 0x0223a0cb}, {0x00000000, 0x1cae7676}, {0xfffffffe, 0xbb4b3123},
    {0x00000005, 0x5ef0ff0e}, {0x00000006, 0x912dee89}, {0xffffff23, 0x33cccc9f}, {0x000004c0, 0x94276f03},
    {0xfffffac1, 0x4af80f2c}, {0xffffab8c, 0x5d42e055}, {0x00021914, 0xf19b3f3a}, {0xfffc7936, 0x0321d538},
    {0xffece8ee, 0xd31c5d58}, {0x00764671, 0x49fd82c6}, {0xff625a86, 0xbdbe0ef6}, {0xfd4ca1df, 0x8797edb1},
    {0x0aa89190, 0x5a1fdf2f}, {0xfd4fd42e, 0x0bb1f707}, {0xd60617fb, 0x2a0ba463}, {0x24f119f8, 0xdf6c31e9},
    {0x40000000, 0x00000000},
};
// x times the rest of Stirling's series, where t = 256 / x^2
static const bits STIRLING_TAIL[] = {
    0xffffd280, 0x05555555,
};

#else

static const struct extended LN2_HIGH = {0xb17217f7d1cf79ac, -1, 0};
static const struct extended LN2_LOW = {0xd871319ff0342543, -67, 1};
static const struct extended LOG2_E = {0xb8aa3b295c17f0bc, 0, 0};
static const struct extended LN10_HIGH = {0x935d8dddaaa8ac17, 1, 0};
static const struct extended LN10_LOW = {0xad494ea3e967aeb9, -66, 1};
static const struct extended LOG10_E = {0xde5bd8a937287195, -2, 0};
static const struct extended PI = {0xc90fdaa22168c235, 1, 0};
static const struct extended LN_ROOT_TWO_PI = {0xeb3f8e4325f5a535, -1, 0};
// The first word is the whole part.
static const bits TWO_OVER_PI[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bac
};
// expm1(t) / t
static const bits EXPM1_RATIO[] = {
    0x000000002c3a21bf, 0x000000023f17095f, 0x0000001ae642107f, 0x00000127e4cbf15e,
    0x00000b8ef1d2eb69, 0x00006806806b74d5, 0x00034034034031a7, 0x0016c16c16c14d44,
    0x0088888888888892, 0x02aaaaaaaaaaab21, 0x0aaaaaaaaaaaaaab, 0x1fffffffffffffff,
    0x4000000000000000,
};
// log1p(t) / t
static const bits LOG1P_RATIO[] = {
    0xfbb95056a6a952e7, 0x047fcff9434486bb, 0xfc9843377c8cd0fb, 0x039b2d1d60444642,
    0xfbfd1b26d8284c93, 0x044754e907dc3834, 0xfb6dd820731d4961, 0x04ec2b5aa72aca05,
    0xfaaaa9bf92ac9694, 0x05d17558f194d1e3, 0xf999999d8763c54f, 0x071c71c2ddb3992d,
    0xf7fffffff667fbaa, 0x092492492f11c440, 0xf555555555611a2e, 0x0cccccccccbfa338,
    0xeffffffffffffa91, 0x1555555555555bba, 0xe000000000000000, 0x3fffffffffffffff,
};
// (log1p(z) - z) / z^2, where t = 16 z
static const bits LOG_TAIL[] = {
    0xfffffffff9985ede, 0x0000000071dc91f5, 0xfffffff80000182d, 0x000000924922ec51,
    0xfffff555555554a5, 0x0000ccccccccd8ce, 0xfff0000000000001, 0x015555555555553e,
    0xe000000000000000,
};
// 256 / (1 + i/32), rounded, and the logarithm of 256 over that, in fixed point.
static const uint16_t LOG_RECIPROCALS[] = {
    256, 248, 241, 234, 228, 221, 216, 210, 205, 200, 195, 191, 186, 182, 178, 174, 171,
    167, 164, 161, 158, 155, 152, 149, 146, 144, 141, 139, 137, 134, 132, 130, 128,
};
static const struct pair LOG_TABLE[] = {
    {0x0000000000000000, 0x0000000000000000}, {0x0000820aec4f3a22, 0x2380b9e3aea6c445},
    {0x0000f7518e0035c3, 0xdd83606d89093279}, {0x0001700d30aeac0e, 0x0f46d4cef69917d8},
    {0x0001da727638446a, 0x25007e9c5ccc0630}, {0x00025a2c2190d027, 0x3ad997036941a822},
    {0x0002b7e80d6a87b6, 0x3f70525d9f9040c6}, {0x00032b4b5b9ee02f, 0xe450b141fede8f43},
    {0x00038dff78de01ee, 0x138d3a69d42dada2}, {0x0003f3238d96766f, 0x2fb328337cc050c7},
    {0x00045ad732eb3edc, 0xd66fbd28b409352c}, {0x0004afbc1f3724d4, 0xe7d25280279f7832},
    {0x00051c63709c7106, 0xc18fb4c14c56eeec}, {0x0005756f77d657cb, 0xe9abeeb734475d8a},
    {0x0005d0761db19eec, 0x584a4ee3059582cd}, {0x00062d8e6a22cb7d, 0x28f0d0c7dc7cfcf8},
    {0x000674cafa857b4e, 0xc30f7979fa7c30d7}, {0x0006d5be81118a42, 0x5494b610665377f1},
    {0x00071ffe71d15532, 0x4911f56db28da4d6}, {0x00076b9d52132585, 0x6f4a7c8e7a599f21},
    {0x0007b8a855ad04f9, 0x3fa2d2381286a076}, {0x0008072d72d903d5, 0x88b89d1b09c70c40},
    {0x0008573b71682a7d, 0x21ae21f9f89c1ab8}, {0x0008a8e1fb794b09, 0x1342eb628dba173d},
    {0x0008fc31afe30b2c, 0x6de9b00bf167e95e}, {0x000934b1089a6dc9, 0x3c1df5bb3b60554e},
    {0x00098aed221a0345, 0x8b61d2f89321647b}, {0x0009c5710b8cbb73, 0xa42a2554b2dd461a},
    {0x000a00ce1092e549, 0x8c367879c5a30cd1}, {0x000a5b7eb7cb860f, 0xb88af6a62a0dec6e},
    {0x000a991713433c2b, 0x9988ba4aea614d05}, {0x000ad7a02e1b24ef, 0xd31d60864fd949b5},
    {0x000b17217f7d1cf7, 0x9abc9e3b39803f2f},
};
// sin(x) / x, where t = x^2 / 2
static const bits SINE_RATIO[] = {
    0xffffffffe556473a, 0x0000000b0903e294, 0xfffffca3375b21c5, 0x0000b8ef1d29897e,
    0xffe5fe5fe5fe7782, 0x0222222222222139, 0xeaaaaaaaaaaaaaae, 0x4000000000000000,
};
// cos(x), where t = x^2 / 2
static const bits COSINE[] = {
    0xfffffffe708a1a4e, 0x0000008f74b63f3f, 0xffffdb03611b1b88, 0x00068068066c73a1,
    0xff49f49f49f63055, 0x0aaaaaaaaaaa9b34, 0xc00000000000003a, 0x4000000000000000,
};
// atan(x) / x, where t = 2 x^2
static const bits ARCTANGENT_RATIO[] = {
    0x00000ef432ac3e81, 0xffffbcac7bf69ddd, 0x0000b75fdfcd88db, 0xfffe55106d6f39ef,
    0x0003c2b62e28885d, 0xfff777a62f9c3a93, 0x0013b1357e6fdd2a, 0xffd1745d8a4a7a9a,
    0x0071c71c6bd0be42, 0xfedb6db6db9cee7e, 0x033333333332707d, 0xf555555555555691,
    0x4000000000000000,
};
// erf(x) / x, where t = x^2 / 2
static const bits ERF_RATIO[] = {
    0x00000105ffd737fb, 0xfffff63b1586cdf5, 0x00003ef697e76273, 0xfffea0e13490f89b,
    0x0006e77c893292e6, 0xffe0b2e1ce7c0852, 0x007e68c8756e3879, 0xfe3fd24c253bca12,
    0x05596f3436ea8dff, 0xf23e98e76bd8ffdd, 0x1ce2f21a042b2fad, 0xcfdb1729f90c3412,
    0x48375d410a6db446,
};
// Row r: 2^r erfc(x) exp(x^2), where x = 2^(r - 1) (t + 3/2).
static const bits SCALED_ERFC[][25] = {{
    0x0000000000000004, 0xffffffffffffffe1, 0x00000000000000eb, 0xfffffffffffff91c,
    0x00000000000032ba, 0xfffffffffffe926d, 0x00000000000a1165, 0xffffffffffbaa22a,
    0x0000000001d27f00, 0xfffffffff40dcb0d, 0x000000004c3b2f7a, 0xfffffffe27450452,
    0x0000000b1b91aae2, 0xffffffbf53a7eff6, 0x0000016b982c1d4b, 0xfffff84fcc2c732f,
    0x000027f0312f9d0d, 0xffff39b41158adb8, 0x0003a874f8f4cc36, 0xffefab297d6a4dbc,
    0x004464bd6f5a1df2, 0xfef61882bf1fdc6d, 0x03b201275c2124f0, 0xf4399155708d7324,
    0x2071aa9d47b0670a,
}, {
    0x0000000000189bcd, 0xffffffffff9500f3, 0x0000000001a34e60, 0xfffffffff9214d22,
    0x000000001c6a282b, 0xffffffff8cff3970, 0x00000001c89dd352, 0xfffffff90ea2a139,
    0x0000001a779a9d65, 0xffffff9d48f94192, 0x00000167cf5eb202, 0xfffffaffec402765,
    0x00001156c936ac43, 0xffffc57d51cee9de, 0x0000bfccbc91aa1b, 0xfffd9e7e27178867,
    0x00075142743505f5, 0xffea4f54019a5cd3, 0x003dce0bce6c8c99, 0xff5760944ff971fc,
    0x01b65944f34f7ad2, 0xfbc8eb8b5af864bb, 0x09bf5138de2a5e8b, 0xeb0e677bbb350949,
    0x2929b5ff455ad09d,
}, {
    0x0000000682d354a2, 0xffffffee96659ba6, 0x00000023d48b76e7, 0xffffffa32d3ca7da,
    0x000000f4475dbc1a, 0xfffffd97082b8605, 0x000005fda7d9bfca, 0xfffff14cb1adb5b1,
    0x000023884b524b2b, 0xffffab75f85cf751, 0x0000c5df889c2438, 0xfffe38adfa6059ad,
    0x000405423a50b55b, 0xfff714375d3c24b8, 0x001369904b698c66, 0xffd69d73af386da6,
    0x005657c6d771dd98, 0xff4fed77e1f331c9, 0x015e73930484ff4f, 0xfd58426c5eed55da,
    0x0502730bb4ffbf08, 0xf6d37cf22bd4b6ff, 0x1043fe1a98c0cd05, 0xe42951b2eb4e9119,
    0x2dd304fa453a599c,
}, {
    0x000009289aac0791, 0xffffee6e0a5b834c, 0x0000132a0a6f321d, 0xffffdc20372c6ed5,
    0x00004c7b233404bc, 0xffff7249ea16ae64, 0x000100a8dbc3de0f, 0xfffe2c1b9d0a12af,
    0x00034f22ac024e44, 0xfffa10729fcb91d8, 0x000a8ebdd7efdec6, 0xffed61a3bf51a53b,
    0x00208c01e73e3197, 0xffc79da698165934, 0x0060c8067bc9699f, 0xff5b72279c8b046a,
    0x01151346a02bb1b4, 0xfe321b3133082384, 0x02fa1c07db5cfc17, 0xfb23cbe6fa22e440,
    0x07d9336701edacf5, 0xf377cac19430e19a, 0x13c7764a81f4620b, 0xe128099262f60228,
    0x2f80690913ae42e5,
}, {
    0x00007a251273cd9f, 0xffff396a3c6b3668, 0x00008321c0e46664, 0xffff2da9c7d3b6a0,
    0x0001d399cf5d8a6e, 0xfffd1248f2552aa0, 0x00047a6f29a3ab06, 0xfff8de04a080cf01,
    0x000b6122cbefaa95, 0xffedfaa868158e3e, 0x001c71f7f23a11af, 0xffd33896e267ce1c,
    0x004647d4d43ec94d, 0xff9207fbcc435dc1, 0x00ab8abd551ebfb7, 0xfef53c93eb625ea2,
    0x019d8bf928e0c8b5, 0xfd80ec4ca649d55d, 0x03d8764c97281ec5, 0xfa185b794e6e1797,
    0x09099c55a1797dd3, 0xf23689124ad9d62a, 0x14f67f473cc4f8a0, 0xe03b884b9299a65d,
    0x2ffa8d8bc10c9a62,
}, {
    0x00011c0073f1dbbf, 0xfffe4c7161276648, 0x0000dfb1d09787e0, 0xfffeaa97dd4024b5,
    0x000339b4672737ac, 0xfffb12dcbf771f9e, 0x00070b46991706ac, 0xfff5435d2ee44b46,
    0x001079015ad525d7, 0xffe6ee87bfd385b6, 0x002618c8b52b6f7f, 0xffc61eeaa48831aa,
    0x0057dce692772ae3, 0xff7abc6c7170756f, 0x00c9f47eeadc5c76, 0xfece344e207a3860,
    0x01cea351e296ea9e, 0xfd44aaf089dcb195, 0x04203a2473fbb8d1, 0xf9c6191f9bf43944,
    0x09633aff0382eb7f, 0xf1db96c049c15d6b, 0x154964558f64cd85, 0xdffcb2e1c9576df1,
    0x301a3d11a78c3ffe,
}};
// 1 / gamma(1 + t), with two integer bits in two words.
static const struct pair RECIPROCAL_GAMMA[] = {
    {0x0000000000000000, 0x0000017165deac7b}, {0xffffffffffffffff, 0xfffffe2c6e652322},
    {0xffffffffffffffff, 0xffff79f7253f0252}, {0x0000000000000000, 0x000844e695559c4b},
    {0xffffffffffffffff, 0xffc1ea234209a068}, {0x0000000000000000, 0x00286b42018cf684},
    {0x0000000000000000, 0x143d79a4b90ce804}, {0xfffffffffffffffe, 0xf09cacbb5d616071},
    {0x0000000000000006, 0x8371dc3ee29266d2}, {0x0000000000000005, 0x78ffba07783a7208},
    {0xfffffffffffffddf, 0x3d844350aee85629}, {0x0000000000001619, 0x8491a83bccbe2659},
    {0xffffffffffff9fa8, 0x2357e83a432d9a67}, {0xfffffffffffe8d34, 0x7715a5191885aade},
    {0x000000000023e402, 0xa26479a0723da18b}, {0xfffffffffefbdc45, 0x3735c0555b998743},
    {0x000000000223a0cb, 0x7f5e0ce8b5ac67c3}, {0x000000001cae7675, 0xc18606c5f7efa707},
    {0xfffffffebb4b3123, 0x5c770838ecfcc78e}, {0x000000055ef0ff0e, 0x10ccfecf57ddfa0b},
    {0x00000006912dee88, 0xb58a2b290e637eca}, {0xffffff2333cccc9e, 0xed171768dd10d318},
    {0x000004c094276f03, 0x78b207b7fe5bf273}, {0xfffffac14af80f2c, 0x1137f444aa74f91c},
    {0xffffab8c5d42e055, 0x080936f46280e5a4}, {0x00021914f19b3f3a, 0x34f360d0cbeb36e5},
    {0xfffc79360321d538, 0x62ce0fee3f0de5b9}, {0xffece8eed31c5d58, 0x42d2248af94ee2d5},
    {0x0076467149fd82c6, 0x56e8eb4ee9ee0f0a}, {0xff625a86bdbe0ef5, 0x8e48617e7d8cac65},
    {0xfd4ca1df8797edb0, 0x8392fedf1dcd4d6f}, {0x0aa891905a1fdf2e, 0xfd37fb09a1ef84da},
    {0xfd4fd42e0bb1f706, 0xe17a966f0d8ded3f}, {0xd60617fb2a0ba462, 0x8f6dea4310a7b8a7},
    {0x24f119f8df6c31e9, 0x346f8fe04054b2d6}, {0x4000000000000000, 0x0000000000000000},
};
// x times the rest of Stirling's series, where t = 256 / x^2
static const bits STIRLING_TAIL[] = {
    0x00000000000db707, 0xfffffffff63f683a, 0x0000000d00d00c9f, 0xffffd27d27d27d2b,
    0x0555555555555555,
};

#endif
