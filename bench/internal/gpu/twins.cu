// The kernels of kernels.go as they are commonly written in CUDA: one item a thread, with 32-bit indices.

extern "C" __global__ void wave(float* __restrict__ next, const float* __restrict__ cur, int n, float c) {
	const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	if (x >= n || y >= n) return;
	const float around = cur[max(y - 1, 0) * n + x] + cur[min(y + 1, n - 1) * n + x] + cur[y * n + max(x - 1, 0)] + cur[y * n + min(x + 1, n - 1)];
	next[y * n + x] = 2 * cur[y * n + x] - next[y * n + x] + c * (around - 4 * cur[y * n + x]);
}

extern "C" __global__ void heat(float* __restrict__ next, const float* __restrict__ cur, int n, float c) {
	const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
	if (x >= n || y >= n) return;
#define AT(z, y, x) cur[((z) * n + (y)) * n + (x)]
	const float around = AT(max(z - 1, 0), y, x) + AT(min(z + 1, n - 1), y, x) + AT(z, max(y - 1, 0), x) + AT(z, min(y + 1, n - 1), x) +
		AT(z, y, max(x - 1, 0)) + AT(z, y, min(x + 1, n - 1));
	next[(z * n + y) * n + x] = AT(z, y, x) + c * (around - 6 * AT(z, y, x));
}

__device__ float4 pulled(float4 own, float4 sum, float4 other) {
	const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
	const float inverse = rsqrtf(0.01f + dx * dx + dy * dy + dz * dz);
	const float pull = other.w * inverse * inverse * inverse;
	return make_float4(sum.x + dx * pull, sum.y + dy * pull, sum.z + dz * pull, 0);
}

extern "C" __global__ void gravity(float4* __restrict__ out, const float4* __restrict__ bodies, int n) {
	const int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i >= n) return;
	const float4 own = bodies[i];
	float4 sum = make_float4(0, 0, 0, 0);
	for (int j = 0; j < n; j++) sum = pulled(own, sum, bodies[j]);
	out[i] = sum;
}

extern "C" __global__ void tiledGravity(float4* __restrict__ out, const float4* __restrict__ bodies, int n) {
	__shared__ float4 tile[256];
	const int i = blockIdx.x * blockDim.x + threadIdx.x;
	const float4 own = bodies[i];
	float4 sum = make_float4(0, 0, 0, 0);
	for (int first = 0; first < n; first += 256) {
		tile[threadIdx.x] = bodies[first + threadIdx.x];
		__syncthreads();
		for (int j = 0; j < 256; j++) sum = pulled(own, sum, tile[j]);
		__syncthreads();
	}
	out[i] = sum;
}
