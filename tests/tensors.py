"""A stand-in for the tensors of other libraries, which lend their memory by DLPack alone."""


class Tensor:
    def __init__(self, data):
        self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__
