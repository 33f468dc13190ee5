"""The part of SPIR-V's grammar that kernels use: instructions, enumerants and OpenCL.std.

An instruction's form lists its operands: `T` is the result's type and `R` its id, `i` is another
id, `n` a number, `s` a string and `x` a number as wide as the type in play. Any other word is a
key of `ENUMS`. The last operand repeats when a `*` follows it.
"""

from __future__ import annotations

MAGIC = 0x07230203
MAX_WORDS = 0xFFFF  # of one instruction


def _numbered(text: str) -> dict[str, int]:
    """Names count up by one, as in a C enum, from the last that has `=number`."""
    numbers, number = {}, -1
    for word in text.split():
        name, _, given = word.partition("=")
        numbers[name] = number = int(given) if given else number + 1
    return numbers


FORMS = {
    "": "FunctionEnd=56 Return=253 Unreachable=255",
    "i": "Branch=249 ReturnValue=254 RetainEvent=297 ReleaseEvent",
    "i i": "MemoryBarrier=225 SetUserEventStatus=301",
    "i i i": """ControlBarrier=224 BranchConditional=250 GroupWaitEvents=260
        CaptureEventProfilingInfo=302""",
    "i i i i": "AtomicStore=228 CommitReadPipe=280 CommitWritePipe",
    "i i i i i": "GroupCommitReadPipe=287 GroupCommitWritePipe",
    "R": """TypeVoid=19 TypeBool TypeSampler=26 TypeEvent=34 TypeDeviceEvent TypeReserveId
        TypeQueue Label=248""",
    "R i *": "TypeSampledImage=27 TypeArray TypeStruct=30 TypeFunction=33",
    "R n *": "TypeInt=21 TypeFloat",
    "R s": "String=7 ExtInstImport=11",
    "T R": """Undef=1 ConstantTrue=41 ConstantFalse ConstantNull=46 SpecConstantTrue=48
        SpecConstantFalse FunctionParameter=55 CreateUserEvent=299 GetDefaultQueue=303""",
    "T R i": """GenericPtrMemSemantics=69 CopyObject=83 ImageQueryFormat=101 ImageQueryOrder
        ImageQuerySize=104 ImageQueryLevels=106 ImageQuerySamples ConvertFToU=109 ConvertFToS
        ConvertSToF ConvertUToF UConvert SConvert FConvert ConvertPtrToU=117 SatConvertSToU
        SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr Bitcast=124 SNegate=126
        FNegate Any=154 All IsNan IsInf IsFinite IsNormal SignBitSet Not=200
        IsValidReserveId=282 IsValidEvent=300 GroupNonUniformElect=333""",
    "T R i i": """VectorExtractDynamic=77 SampledImage=86 ImageQuerySizeLod=103 IAdd=128 FAdd ISub
        FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod VectorTimesScalar Dot=148
        IAddCarry ISubBorrow UMulExtended SMulExtended Ordered=162 Unordered LogicalEqual
        LogicalNotEqual LogicalOr LogicalAnd IEqual=170 INotEqual UGreaterThan SGreaterThan
        UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual
        FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan
        FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
        FOrdGreaterThanEqual FUnordGreaterThanEqual ShiftRightLogical=194 ShiftRightArithmetic
        ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd GroupAll=261 GroupAny
        GroupNonUniformAll=334 GroupNonUniformAny GroupNonUniformAllEqual
        GroupNonUniformBroadcastFirst=338 GroupNonUniformBallot GroupNonUniformInverseBallot
        GroupNonUniformBallotFindLSB=343 GroupNonUniformBallotFindMSB""",
    "T R i i i": """VectorInsertDynamic=78 Select=169 AtomicLoad=227
        GroupBroadcast=263 GetNumPipePackets=283 GetMaxPipePackets
        BuildNDRange=304 GroupNonUniformBroadcast=337
        GroupNonUniformBallotBitExtract=341 GroupNonUniformShuffle=345 GroupNonUniformShuffleXor
        GroupNonUniformShuffleUp GroupNonUniformShuffleDown""",
    "T R i i i i": """AtomicExchange=229 AtomicIAdd=234 AtomicISub AtomicSMin AtomicUMin
        AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor ReadPipe=274 WritePipe
        ReserveReadPipePackets=278 ReserveWritePipePackets EnqueueMarker=291
        GetKernelWorkGroupSize=295 GetKernelPreferredWorkGroupSizeMultiple""",
    "T R i i i i i": """GroupReserveReadPipePackets=285 GroupReserveWritePipePackets
        GetKernelNDrangeSubGroupCount=293 GetKernelNDrangeMaxSubGroupSize""",
    "T R i i i i i i": """AtomicCompareExchange=230 GroupAsyncCopy=259 ReservedReadPipe=276
        ReservedWritePipe""",
    "T R i *": """ConstantComposite=44 SpecConstantComposite=51 FunctionCall=57 PtrAccessChain=67
        InBoundsPtrAccessChain=70 Phi=245 EnqueueKernel=292""",
    "T R i GroupOperation i *": """GroupIAdd=264 GroupFAdd GroupFMin GroupUMin GroupSMin GroupFMax
        GroupUMax GroupSMax GroupNonUniformBallotBitCount=342 GroupNonUniformIAdd=349
        GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin
        GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax
        GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr
        GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd GroupNonUniformLogicalOr
        GroupNonUniformLogicalXor""",
    "SourceLanguage n": "Source=3",
    "i s": "Name=5",
    "i n": "LifetimeStart=256 LifetimeStop",
    "T R i OpenCL.std i *": "ExtInst=12",
    "AddressingModel MemoryModel": "MemoryModel=14",
    "ExecutionModel i s i *": "EntryPoint=15",
    "i ExecutionMode n *": "ExecutionMode=16",
    "Capability": "Capability=17",
    "R i n": "TypeVector=23",
    "R i Dim n n n n ImageFormat AccessQualifier": "TypeImage=25",
    "R StorageClass i": "TypePointer=32",
    "R AccessQualifier": "TypePipe=38",
    "T R x": "Constant=43 SpecConstant=50",
    "T R SamplerAddressingMode n SamplerFilterMode": "ConstantSampler=45",
    "T R Opcode i *": "SpecConstantOp=52",
    "T R FunctionControl i": "Function=54",
    "T R StorageClass i": "Variable=59",
    "T R i MemoryAccess n": "Load=61",
    "i i MemoryAccess n": "Store=62",
    "i i i MemoryAccess n": "CopyMemorySized=64",
    "i Decoration n *": "Decorate=71",
    "T R i n *": "CompositeExtract=81",
    "T R i i n *": "VectorShuffle=79 CompositeInsert=82",
    "T R i i ImageOperands i *": "ImageSampleExplicitLod=88 ImageRead=98",
    "i i i ImageOperands i *": "ImageWrite=99",
    "T R i StorageClass": "GenericCastToPtrExplicit=123",
    "i i LoopControl n": "LoopMerge=246",
    "i i x i": "Switch=251",  # the last two repeat
}
INSTRUCTIONS = {
    name: (opcode, form)
    for form, names in FORMS.items()
    for name, opcode in _numbered(names).items()
}

# The capability that an instruction needs is that of the first fragment found in its name.
CAPABILITY_BY_FRAGMENT = (
    ("Pipe", "Pipes"),
    ("ReserveId", "Pipes"),
    ("GroupAsyncCopy GroupWaitEvents TypeEvent", "Kernel"),
    ("Event Queue NDRange Enqueue GetKernel", "DeviceEnqueue"),
    ("ConstantSampler", "LiteralSampler"),
    ("Image Sampler", "ImageBasic"),
    ("GroupNonUniformElect", "GroupNonUniform"),
    ("GroupNonUniformAll GroupNonUniformAny", "GroupNonUniformVote"),
    ("Ballot GroupNonUniformBroadcast", "GroupNonUniformBallot"),
    ("ShuffleUp ShuffleDown", "GroupNonUniformShuffleRelative"),
    ("GroupNonUniformShuffle", "GroupNonUniformShuffle"),
    ("GroupNonUniform", "GroupNonUniform"),  # the group operation adds one of its own
    ("Group", "Groups"),
)

OPENCL_STD = _numbered("""
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh
    cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb
    ldexp lgamma lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nan nextafter pow pown
    powr remainder remquo rint rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma
    trunc half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10
    half_powr half_recip half_rsqrt half_sin half_sqrt half_tan native_cos native_divide native_exp
    native_exp2 native_exp10 native_log native_log2 native_log10 native_powr native_recip
    native_rsqrt native_sin native_sqrt native_tan fclamp degrees fmax_common fmin_common mix
    radians step smoothstep sign cross distance length normalize fast_distance fast_length
    fast_normalize s_abs=141 s_abs_diff s_add_sat u_add_sat s_hadd u_hadd s_rhadd u_rhadd s_clamp
    u_clamp clz ctz s_mad_hi u_mad_sat s_mad_sat s_max u_max s_min u_min s_mul_hi rotate s_sub_sat
    u_sub_sat u_upsample s_upsample popcount s_mad24 u_mad24 s_mul24 u_mul24 vloadn vstoren
    vload_half vload_halfn vstore_half vstore_half_r vstore_halfn vstore_halfn_r vloada_halfn
    vstorea_halfn vstorea_halfn_r shuffle shuffle2 printf prefetch bitselect select u_abs=201
    u_abs_diff u_mul_hi u_mad_hi""")

CAPABILITY = _numbered("""
    Addresses=4 Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int64 Int64Atomics ImageBasic
    ImageReadWrite ImageMipmap Pipes=17 Groups DeviceEnqueue LiteralSampler Int16=22
    GenericPointer=38 Int8 Sampled1D=43 SampledBuffer=46 SubgroupDispatch=58 GroupNonUniform=61
    GroupNonUniformVote GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle
    GroupNonUniformShuffleRelative GroupNonUniformClustered""")
STORAGE_CLASS = _numbered("UniformConstant Input Workgroup=4 CrossWorkgroup Function=7 Generic")
DECORATION = _numbered("""
    SpecId=1 CPacked=10 BuiltIn Volatile=21 Constant SaturatedConversion=28 FuncParamAttr=38
    FPRoundingMode FPFastMathMode LinkageAttributes Alignment=44 NoSignedWrap=4469
    NoUnsignedWrap""")
BUILT_IN = _numbered("""
    NumWorkgroups=24 WorkgroupSize WorkgroupId LocalInvocationId GlobalInvocationId
    LocalInvocationIndex WorkDim GlobalSize EnqueuedWorkgroupSize GlobalOffset GlobalLinearId
    SubgroupSize=36 SubgroupMaxSize NumSubgroups NumEnqueuedSubgroups SubgroupId
    SubgroupLocalInvocationId SubgroupEqMask=4416 SubgroupGeMask SubgroupGtMask SubgroupLeMask
    SubgroupLtMask""")
EXECUTION_MODE = _numbered("""
    LocalSize=17 LocalSizeHint VecTypeHint=30 ContractionOff Initializer=33 Finalizer SubgroupSize
    SubgroupsPerWorkgroup""")
SOURCE_LANGUAGE = _numbered("OpenCL_C=3 OpenCL_CPP")
PARAMETER_ATTRIBUTE = _numbered("Zext Sext ByVal Sret NoAlias NoWrite=6")
LINKAGE = _numbered("Export Import")
ROUNDING = _numbered("RTE RTZ RTP RTN")
DIM = _numbered("1D 2D 3D Buffer=5")
ACCESS = _numbered("ReadOnly WriteOnly ReadWrite")
GROUP_OPERATION = _numbered("Reduce InclusiveScan ExclusiveScan ClusteredReduce")
SCOPE = _numbered("CrossDevice Device Workgroup Subgroup Invocation")

# Masks
FUNCTION_CONTROL = _numbered("Inline=1 DontInline=2")
LOOP_CONTROL = _numbered("Unroll=1 DontUnroll=2 PartialCount=256")
MEMORY_ACCESS = _numbered("Volatile=1 Aligned=2")
FAST_MATH = _numbered("NotNaN=1 NotInf=2 NSZ=4 AllowRecip=8 Fast=16")
IMAGE_OPERANDS = _numbered("Lod=2 Grad=4 Sample=64 SignExtend=4096 ZeroExtend=8192")
SEMANTICS = _numbered("""
    Acquire=2 Release=4 AcquireRelease=8 SequentiallyConsistent=16 WorkgroupMemory=256
    CrossWorkgroupMemory=512 ImageMemory=2048""")

MASKS = {
    "FunctionControl": FUNCTION_CONTROL,
    "LoopControl": LOOP_CONTROL,
    "MemoryAccess": MEMORY_ACCESS,
    "FPFastMathMode": FAST_MATH,
    "ImageOperands": IMAGE_OPERANDS,
}
ENUMS = {
    **MASKS,
    "AccessQualifier": ACCESS,
    "AddressingModel": _numbered("Physical32=1 Physical64"),
    "BuiltIn": BUILT_IN,
    "Capability": CAPABILITY,
    "Decoration": DECORATION,
    "Dim": DIM,
    "ExecutionMode": EXECUTION_MODE,
    "ExecutionModel": _numbered("Kernel=6"),
    "FPRoundingMode": ROUNDING,
    "FunctionParameterAttribute": PARAMETER_ATTRIBUTE,
    "GroupOperation": GROUP_OPERATION,
    "ImageFormat": _numbered("Unknown"),
    "LinkageType": LINKAGE,
    "MemoryModel": _numbered("OpenCL=2"),
    "OpenCL.std": OPENCL_STD,
    "SamplerAddressingMode": _numbered("None ClampToEdge Clamp Repeat RepeatMirrored"),
    "SamplerFilterMode": _numbered("Nearest Linear"),
    "SourceLanguage": SOURCE_LANGUAGE,
    "StorageClass": STORAGE_CLASS,
}
