// Written by tools/fit_math.py: change that script, not this file.

// (exp(x) - 1 - x) / x^2, on [-0.347, 0.347]
float __exp_fit(float x) {
    float p = 0.0013870723f;
    p = mad(p, x, 0.008366277f);
    p = mad(p, x, 0.041667435f);
    p = mad(p, x, 0.16666546f);
    return mad(p, x, 0.49999997f);
}

// (exp(x) - 1 - x) / x^2, on [-0.347, 0.347]
double __exp_fit(double x) {
    double square = x * x;
    double odd = 2.5061149711722332e-08;
    odd = mad(odd, square, 2.7557380501562783e-06);
    odd = mad(odd, square, 0.0001984126975528301);
    odd = mad(odd, square, 0.008333333333368638);
    odd = mad(odd, square, 0.16666666666666632);
    double even = 2.762610678120255e-07;
    even = mad(even, square, 2.4801505079939094e-05);
    even = mad(even, square, 0.0013888888931798719);
    even = mad(even, square, 0.041666666666575286);
    return mad(mad(even, x, odd), x, 0.5000000000000006);
}

// (sinh(r) - r) / r^3, where x = r^2, on [0, 1]
float __sinh_fit(float x) {
    float p = 0.00020372833f;
    p = mad(p, x, 0.008330274f);
    return mad(p, x, 0.16666716f);
}

// (sinh(r) - r) / r^3, where x = r^2, on [0, 1]
double __sinh_fit(double x) {
    double p = 7.776851573135298e-13;
    p = mad(p, x, 1.6056652883700098e-10);
    p = mad(p, x, 2.505213105464049e-08);
    p = mad(p, x, 2.7557319106549306e-06);
    p = mad(p, x, 0.00019841269841593676);
    p = mad(p, x, 0.008333333333332912);
    return mad(p, x, 0.16666666666666669);
}

// (log(1 + x) - x) / x^2, on [-0.293, 0.4143]
float __log_fit(float x) {
    float p = 0.087425314f;
    p = mad(p, x, -0.14312819f);
    p = mad(p, x, 0.14917448f);
    p = mad(p, x, -0.16569695f);
    p = mad(p, x, 0.19962054f);
    p = mad(p, x, -0.25001794f);
    p = mad(p, x, 0.3333395f);
    return mad(p, x, -0.4999999f);
}

// (atanh(r) - r) / r^3, where x = r^2, on [0, 0.02944]
float __atanh_fit(float x) {
    float p = 0.14935347f;
    p = mad(p, x, 0.19988793f);
    return mad(p, x, 0.33333388f);
}

// (atanh(r) - r) / r^3, where x = r^2, on [0, 0.02944]
double __atanh_fit(double x) {
    double p = 0.07397727547319174;
    p = mad(p, x, 0.07657051424648016);
    p = mad(p, x, 0.09091781077772558);
    p = mad(p, x, 0.11111099308888371);
    p = mad(p, x, 0.14285714370959812);
    p = mad(p, x, 0.1999999999970849);
    return mad(p, x, 0.3333333333333367);
}

// (atanh(r) - r - (1.0 / 3) r^3) / r^3, where x = r^2 and the third is rounded, on [0, 0.02944]
double __atanh_rest_fit(double x) {
    double p = 0.06625664242102706;
    p = mad(p, x, 0.06625058987654134);
    p = mad(p, x, 0.07693545387805464);
    p = mad(p, x, 0.09090887832411065);
    p = mad(p, x, 0.11111111323404436);
    p = mad(p, x, 0.1428571428454289);
    p = mad(p, x, 0.20000000000003124);
    return mad(p, x, -9.954798658637588e-18);
}

// 1 / cbrt(1 + x), on [-0.293, 0.4143]
float __rcbrt_fit(float x) {
    float p = 0.12838511f;
    p = mad(p, x, -0.18892208f);
    p = mad(p, x, 0.22436307f);
    p = mad(p, x, -0.33290094f);
    return mad(p, x, 0.9999766f);
}

// 1 / cbrt(1 + x), on [-0.293, 0.4143]
double __rcbrt_fit(double x) {
    double square = x * x;
    double odd = -0.1011360381903081;
    odd = mad(odd, square, -0.09940939678460924);
    odd = mad(odd, square, -0.12484584174200396);
    odd = mad(odd, square, -0.17283959480415592);
    odd = mad(odd, square, -0.33333333143653504);
    double even = 0.05942618415770175;
    even = mad(even, square, 0.0992096565191077);
    even = mad(even, square, 0.11030543480624096);
    even = mad(even, square, 0.1440561216116383);
    even = mad(even, square, 0.2222219345424085);
    return mad(mad(even, x, odd), x, 1.0000000005746323);
}

// (sin(r) - r) / r^3, where x = r^2, on [0, 0.64]
float __sin_fit(float x) {
    float p = -0.0001950554f;
    p = mad(p, x, 0.008332095f);
    return mad(p, x, -0.16666654f);
}

// (sin(r) - r) / r^3, where x = r^2, on [0, 0.64]
double __sin_fit(double x) {
    double p = 1.58900273706152e-10;
    p = mad(p, x, -2.50506416428777e-08);
    p = mad(p, x, 2.7557312950235076e-06);
    p = mad(p, x, -0.00019841269827676461);
    p = mad(p, x, 0.008333333333319757);
    return mad(p, x, -0.1666666666666662);
}

// (cos(r) - 1) / x, where x = r^2, on [0, 0.64]
float __cos_fit(float x) {
    float p = -0.0013580953f;
    p = mad(p, x, 0.041654967f);
    return mad(p, x, -0.49999872f);
}

// (cos(r) - 1) / x, where x = r^2, on [0, 0.64]
double __cos_fit(double x) {
    double p = -1.1354274933375763e-11;
    p = mad(p, x, 2.0875618846174776e-09);
    p = mad(p, x, -2.7557313579031855e-07);
    p = mad(p, x, 2.480158728678669e-05);
    p = mad(p, x, -0.0013888888888869775);
    p = mad(p, x, 0.041666666666666574);
    return mad(p, x, -0.5);
}

// (asin(r) - r) / r^3, where x = r^2, on [0, 0.25]
float __asin_fit(float x) {
    float p = 0.042158306f;
    p = mad(p, x, 0.024184778f);
    p = mad(p, x, 0.04546915f);
    p = mad(p, x, 0.074953094f);
    return mad(p, x, 0.16666752f);
}

// (asin(r) - r) / r^3, where x = r^2, on [0, 0.25]
double __asin_fit(double x) {
    double square = x * x;
    double odd = 0.031912422951971914;
    odd = mad(odd, square, 0.019528448623141202);
    odd = mad(odd, square, 0.01216923222937617);
    odd = mad(odd, square, 0.017359705199236464);
    odd = mad(odd, square, 0.030381959138709627);
    odd = mad(odd, square, 0.07500000000337098);
    double even = -0.01622450548935744;
    even = mad(even, square, 0.006527898333761034);
    even = mad(even, square, 0.01388523180726162);
    even = mad(even, square, 0.022371758016008624);
    even = mad(even, square, 0.04464285682827551);
    return mad(mad(even, x, odd), x, 0.16666666666665408);
}

// (atan(r) - r) / r^3, where x = r^2, on [0, 1]
float __atan_fit(float x) {
    float p = 0.0029203282f;
    p = mad(p, x, -0.01636643f);
    p = mad(p, x, 0.04320933f);
    p = mad(p, x, -0.07551989f);
    p = mad(p, x, 0.10665892f);
    p = mad(p, x, -0.14211024f);
    p = mad(p, x, 0.19993769f);
    return mad(p, x, -0.33333153f);
}

// (atan(r) - r) / r^3, where x = r^2, on [0, 1]
double __atan_fit(double x) {
    double square = x * x;
    double odd = 0.00022303278455882667;
    odd = mad(odd, square, 0.003856097771950763);
    odd = mad(odd, square, 0.016978336702599073);
    odd = mad(odd, square, 0.03406803962239978);
    odd = mad(odd, square, 0.04673955733198146);
    odd = mad(odd, square, 0.058773083547182976);
    odd = mad(odd, square, 0.07692212948871267);
    odd = mad(odd, square, 0.11111110678902286);
    odd = mad(odd, square, 0.19999999999755205);
    double even = -2.025964078902156e-05;
    even = mad(even, square, -0.001164117447943661);
    even = mad(even, square, -0.009184785091580059);
    even = mad(even, square, -0.025827096911872658);
    even = mad(even, square, -0.04092651671326079);
    even = mad(even, square, -0.05239235158224011);
    even = mad(even, square, -0.06665860482991291);
    even = mad(even, square, -0.0909090123741731);
    even = mad(even, square, -0.14285714271342126);
    return mad(mad(even, x, odd), x, -0.3333333333333186);
}

// -log(erfc(x)) / x, on [0, 4.2]
float __erf_fit(float x) {
    float p = 3.5163965e-05f;
    p = mad(p, x, -0.00034571675f);
    p = mad(p, x, 0.0011667549f);
    p = mad(p, x, 0.00030320452f);
    p = mad(p, x, -0.019376636f);
    p = mad(p, x, 0.10282845f);
    p = mad(p, x, 0.6366152f);
    return mad(p, x, 1.1283792f);
}

// -log(erfc(x)) / x, on [0, 6.2]
double __erf_fit(double x) {
    double square = x * x;
    double odd = 4.6916893252239016e-12;
    odd = mad(odd, square, 1.2478574526304049e-09);
    odd = mad(odd, square, 6.962231434182626e-08);
    odd = mad(odd, square, 1.166369096525576e-06);
    odd = mad(odd, square, 4.1741614780355474e-06);
    odd = mad(odd, square, -2.8882645845792698e-05);
    odd = mad(odd, square, 2.606245561692792e-05);
    odd = mad(odd, square, 0.001696217703068037);
    odd = mad(odd, square, -0.01912844687559157);
    odd = mad(odd, square, 0.636619772367678);
    double even = -1.038450471410131e-13;
    even = mad(even, square, -9.772233493437792e-11);
    even = mad(even, square, -1.0937846784482566e-08);
    even = mad(even, square, -3.302863005186354e-07);
    even = mad(even, square, -2.922286261517139e-06);
    even = mad(even, square, 2.2065601019264103e-06);
    even = mad(even, square, 6.40384479303131e-05);
    even = mad(even, square, -0.0005901800179008946);
    even = mad(even, square, -0.00020919625069122782);
    even = mad(even, square, 0.10277260329616848);
    return mad(mad(even, x, odd), x, 1.1283791670955123);
}

// (a + 2) exp(a^2) erfc(a), where x = (a - 2) / (a + 2), on [-1, 0.68]
float __erfc_fit(float x) {
    float square = x * x;
    float odd = -4.08057e-05f;
    odd = mad(odd, square, -0.0007324776f);
    odd = mad(odd, square, 0.0064382018f);
    odd = mad(odd, square, -0.036436696f);
    odd = mad(odd, square, -0.68716085f);
    float even = -0.00052249944f;
    even = mad(even, square, 0.0030366133f);
    even = mad(even, square, -0.02150079f);
    even = mad(even, square, 0.27947128f);
    return mad(mad(even, x, odd), x, 1.0215827f);
}

// (a + 2) exp(a^2) erfc(a), where x = (a - 2) / (a + 2), on [-1, 0.87]
double __erfc_fit(double x) {
    double square = x * x;
    double odd = -7.673913956997145e-09;
    odd = mad(odd, square, 7.928294603994319e-08);
    odd = mad(odd, square, -2.5579107377929733e-07);
    odd = mad(odd, square, -7.689453223590336e-08);
    odd = mad(odd, square, 3.699447026199567e-06);
    odd = mad(odd, square, -1.6146255589231373e-05);
    odd = mad(odd, square, 3.415641707485614e-05);
    odd = mad(odd, square, 3.437001009929806e-05);
    odd = mad(odd, square, -0.0008372958985434016);
    odd = mad(odd, square, 0.00647918505741336);
    odd = mad(odd, square, -0.03644223150658734);
    odd = mad(odd, square, -0.6871606844138128);
    double even = -2.325774550743459e-09;
    even = mad(even, square, 9.837420297323123e-08);
    even = mad(even, square, -6.776907767939166e-07);
    even = mad(even, square, 2.0757992119485607e-06);
    even = mad(even, square, -1.1606210330266734e-06);
    even = mad(even, square, -2.16847672161874e-05);
    even = mad(even, square, 0.0001444682160803523);
    even = mad(even, square, -0.0006630731421362771);
    even = mad(even, square, 0.003090612027998189);
    even = mad(even, square, -0.02151066188810465);
    even = mad(even, square, 0.2794720925560323);
    return mad(mad(even, x, odd), x, 1.021582705242023);
}

// (1 / gamma(1 + x) - 1) / x, on [-0.5, 0.5]
float __rgamma_fit(float x) {
    float p = -0.0010824424f;
    p = mad(p, x, 0.0071105505f);
    p = mad(p, x, -0.009640762f);
    p = mad(p, x, -0.042181242f);
    p = mad(p, x, 0.16654035f);
    p = mad(p, x, -0.04200342f);
    p = mad(p, x, -0.6558781f);
    return mad(p, x, 0.5772157f);
}

// (1 / gamma(1 + x) - 1) / x, on [-0.5, 0.5]
double __rgamma_fit(double x) {
    double square = x * x;
    double odd = -2.009281838525946e-07;
    odd = mad(odd, square, -1.2522460038544984e-06);
    odd = mad(odd, square, 0.00012805061276916077);
    odd = mad(odd, square, -0.001165167624950392);
    odd = mad(odd, square, -0.00962197152619987);
    odd = mad(odd, square, 0.16653861138225526);
    odd = mad(odd, square, -0.6558780715202537);
    double even = 4.861056424373358e-09;
    even = mad(even, square, 1.133574889154535e-06);
    even = mad(even, square, -2.0134980731446362e-05);
    even = mad(even, square, -0.00021524165777933325);
    even = mad(even, square, 0.007218943245475996);
    even = mad(even, square, -0.04219773455549904);
    even = mad(even, square, -0.04200263503409603);
    return mad(mad(even, x, odd), x, 0.5772156649015329);
}

// a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2), where x = 1 / a^2, on [0, 0.006944]
float __stirling_fit(float x) {
    float p = -0.002770775f;
    return mad(p, x, 0.08333332f);
}

// a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2), where x = 1 / a^2, on [0, 0.006944]
double __stirling_fit(double x) {
    double p = 0.0008065877157998493;
    p = mad(p, x, -0.0005949973033569931);
    p = mad(p, x, 0.0007936500674885238);
    p = mad(p, x, -0.0027777777768817177);
    return mad(p, x, 0.08333333333333302);
}

// What rounding takes from a constant. The argument only chooses the type.
float __ln2_low(float x) { return -1.9046542e-09f; }
double __ln2_low(double x) { return 2.3190468138462996e-17; }
float __ln10_low(float x) { return -3.1975436e-08f; }
double __ln10_low(double x) { return -2.1707562233822494e-16; }
float __half_pi_low(float x) { return -4.371139e-08f; }
float __half_pi_lowest(float x) { return -1.7151245e-15f; }
double __half_pi_low(double x) { return 6.123233995736766e-17; }
double __half_pi_lowest(double x) { return -1.4973849048591698e-33; }

// Two zeros, then 2^512 * 2 / pi as a sum of 24-bit pieces.
constant double __two_over_pi[52] = {
    0, 0, 0xa2f983p488, 0x6e4e44p464, 0x1529fcp440, 0x2757d1p416,
    0xf534ddp392, 0xc0db62p368, 0x95993cp344, 0x439041p320, 0xfe5163p296, 0xabdebbp272,
    0xc561b7p248, 0x246e3ap224, 0x424dd2p200, 0xe00649p176, 0x2eea09p152, 0xd1921cp128,
    0xfe1debp104, 0x1cb129p80, 0xa73ee8p56, 0x8235f5p32, 0x2ebb44p8, 0x84e99cp-16,
    0x7026b4p-40, 0x5f7e41p-64, 0x3991d6p-88, 0x398353p-112, 0x39f49cp-136, 0x845f8bp-160,
    0xbdf928p-184, 0x3b1ff8p-208, 0x97ffdep-232, 0x05980fp-256, 0xef2f11p-280, 0x8b5a0ap-304,
    0x6d1f6dp-328, 0x367ecfp-352, 0x27cb09p-376, 0xb74f46p-400, 0x3f669ep-424, 0x5fea2dp-448,
    0x7527bap-472, 0xc7ebe5p-496, 0xf17b3dp-520, 0x0739f7p-544, 0x8a5292p-568, 0xea6bfbp-592,
    0x5fb11fp-616, 0x8d5d08p-640, 0x560330p-664, 0x46fc7bp-688,
};
