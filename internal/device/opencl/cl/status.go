package cl

import (
	"errors"
	"fmt"
)

// A Status is an error code of the OpenCL API.
type Status int32

// The codes that callers tell apart.
const (
	deviceNotFound    Status = -1
	allocationFailure Status = -4
	outOfResources    Status = -5
	outOfHostMemory   Status = -6
	invalidBufferSize Status = -61
	platformNotFound  Status = -1001
)

func (s Status) Error() string {
	if name, ok := statusNames[s]; ok {
		return name
	}
	return fmt.Sprintf("OpenCL error %d", int32(s))
}

// OutOfMemory reports whether err is one of the ways in which drivers refuse an allocation.
func OutOfMemory(err error) bool {
	var s Status
	return errors.As(err, &s) &&
		(s == allocationFailure || s == outOfResources || s == outOfHostMemory || s == invalidBufferSize)
}

var statusNames = map[Status]string{
	-1:               "CL_DEVICE_NOT_FOUND",
	-2:               "CL_DEVICE_NOT_AVAILABLE",
	-3:               "CL_COMPILER_NOT_AVAILABLE",
	-4:               "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	-5:               "CL_OUT_OF_RESOURCES",
	-6:               "CL_OUT_OF_HOST_MEMORY",
	-8:               "CL_MEM_COPY_OVERLAP",
	-11:              "CL_BUILD_PROGRAM_FAILURE",
	-12:              "CL_MAP_FAILURE",
	-14:              "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
	-30:              "CL_INVALID_VALUE",
	-31:              "CL_INVALID_DEVICE_TYPE",
	-32:              "CL_INVALID_PLATFORM",
	-33:              "CL_INVALID_DEVICE",
	-34:              "CL_INVALID_CONTEXT",
	-35:              "CL_INVALID_QUEUE_PROPERTIES",
	-36:              "CL_INVALID_COMMAND_QUEUE",
	-37:              "CL_INVALID_HOST_PTR",
	-38:              "CL_INVALID_MEM_OBJECT",
	-42:              "CL_INVALID_BINARY",
	-43:              "CL_INVALID_BUILD_OPTIONS",
	-44:              "CL_INVALID_PROGRAM",
	-45:              "CL_INVALID_PROGRAM_EXECUTABLE",
	-46:              "CL_INVALID_KERNEL_NAME",
	-47:              "CL_INVALID_KERNEL_DEFINITION",
	-48:              "CL_INVALID_KERNEL",
	-49:              "CL_INVALID_ARG_INDEX",
	-50:              "CL_INVALID_ARG_VALUE",
	-51:              "CL_INVALID_ARG_SIZE",
	-52:              "CL_INVALID_KERNEL_ARGS",
	-53:              "CL_INVALID_WORK_DIMENSION",
	-54:              "CL_INVALID_WORK_GROUP_SIZE",
	-55:              "CL_INVALID_WORK_ITEM_SIZE",
	-56:              "CL_INVALID_GLOBAL_OFFSET",
	-57:              "CL_INVALID_EVENT_WAIT_LIST",
	-58:              "CL_INVALID_EVENT",
	-59:              "CL_INVALID_OPERATION",
	-61:              "CL_INVALID_BUFFER_SIZE",
	-63:              "CL_INVALID_GLOBAL_WORK_SIZE",
	-64:              "CL_INVALID_PROPERTY",
	platformNotFound: "CL_PLATFORM_NOT_FOUND_KHR",
	-9999:            "error -9999 (NVIDIA's code for a kernel that accessed memory outside its buffers)",
}
