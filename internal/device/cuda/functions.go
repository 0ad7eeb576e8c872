package cuda

// function indexes the driver's entry points.
type function int

const (
	cuInit function = iota
	cuDriverGetVersion
	cuGetErrorName
	cuDeviceGetCount
	cuDeviceGet
	cuDeviceGetName
	cuDeviceGetAttribute
	cuDeviceTotalMem
	cuDevicePrimaryCtxRetain
	cuCtxPushCurrent
	cuCtxPopCurrent
	cuMemAlloc
	cuMemFree
	cuMemAllocManaged
	cuMemPrefetchAsync
	cuMemAdvise
	cuMemPoolGetAttribute
	cuMemPoolTrimTo
	cuMemPoolCreate
	cuMemPoolSetAttribute
	cuMemAllocFromPoolAsync
	cuMemFreeAsync
	cuMemHostAlloc
	cuMemFreeHost
	cuMemHostRegister
	cuMemHostUnregister
	cuMemcpyHtoDAsync
	cuMemcpyDtoHAsync
	cuMemsetD8Async
	cuStreamCreate
	cuStreamDestroy
	cuStreamSynchronize
	cuStreamWaitEvent
	cuEventCreate
	cuEventDestroy
	cuEventRecord
	cuEventSynchronize
	cuEventElapsedTime
	cuPointerGetAttribute
	cuModuleLoadData
	cuModuleGetFunction
	cuFuncSetAttribute
	cuLaunchKernel
	functionCount
)

// The symbols that cuda.h of CUDA 12 maps each name to. A name without its suffix often exists
// too, with 32-bit sizes.
var functionNames = [functionCount]string{
	cuInit:                   "cuInit",
	cuDriverGetVersion:       "cuDriverGetVersion",
	cuGetErrorName:           "cuGetErrorName",
	cuDeviceGetCount:         "cuDeviceGetCount",
	cuDeviceGet:              "cuDeviceGet",
	cuDeviceGetName:          "cuDeviceGetName",
	cuDeviceGetAttribute:     "cuDeviceGetAttribute",
	cuDeviceTotalMem:         "cuDeviceTotalMem_v2",
	cuDevicePrimaryCtxRetain: "cuDevicePrimaryCtxRetain",
	cuCtxPushCurrent:         "cuCtxPushCurrent_v2",
	cuCtxPopCurrent:          "cuCtxPopCurrent_v2",
	cuMemAlloc:               "cuMemAlloc_v2",
	cuMemFree:                "cuMemFree_v2",
	cuMemAllocManaged:        "cuMemAllocManaged",
	cuMemPrefetchAsync:       "cuMemPrefetchAsync",
	cuMemAdvise:              "cuMemAdvise",
	cuMemPoolGetAttribute:    "cuMemPoolGetAttribute",
	cuMemPoolTrimTo:          "cuMemPoolTrimTo",
	cuMemPoolCreate:          "cuMemPoolCreate",
	cuMemPoolSetAttribute:    "cuMemPoolSetAttribute",
	cuMemAllocFromPoolAsync:  "cuMemAllocFromPoolAsync",
	cuMemFreeAsync:           "cuMemFreeAsync",
	cuMemFreeHost:            "cuMemFreeHost",
	cuMemHostAlloc:           "cuMemHostAlloc",
	cuMemHostRegister:        "cuMemHostRegister_v2",
	cuMemHostUnregister:      "cuMemHostUnregister",
	cuMemcpyHtoDAsync:        "cuMemcpyHtoDAsync_v2",
	cuMemcpyDtoHAsync:        "cuMemcpyDtoHAsync_v2",
	cuMemsetD8Async:          "cuMemsetD8Async",
	cuStreamCreate:           "cuStreamCreate",
	cuStreamDestroy:          "cuStreamDestroy_v2",
	cuStreamSynchronize:      "cuStreamSynchronize",
	cuStreamWaitEvent:        "cuStreamWaitEvent",
	cuEventCreate:            "cuEventCreate",
	cuEventDestroy:           "cuEventDestroy_v2",
	cuEventRecord:            "cuEventRecord",
	cuEventSynchronize:       "cuEventSynchronize",
	cuEventElapsedTime:       "cuEventElapsedTime",
	cuPointerGetAttribute:    "cuPointerGetAttribute",
	cuModuleLoadData:         "cuModuleLoadData",
	cuModuleGetFunction:      "cuModuleGetFunction",
	cuFuncSetAttribute:       "cuFuncSetAttribute",
	cuLaunchKernel:           "cuLaunchKernel",
}
