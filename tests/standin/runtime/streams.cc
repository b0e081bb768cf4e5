// cudart's streams, events and graphs.
#include <algorithm>

#include "tests/standin/runtime/gpu.h"

using standin::ApiCall;
using standin::Gpu;
using standin::Graph;

extern "C" {

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  *leastPriority = 0;
  *greatestPriority = -3;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned /*flags*/, int /*priority*/) {
  const ApiCall call("cudaStreamCreateWithPriority_v5050");
  *pStream = Gpu::Get().NewStream();
  return cudaSuccess;
}

cudaError_t cudaStreamGetPriority(cudaStream_t /*hStream*/, int* priority) {
  *priority = 0;
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return ApiCall("cudaStreamQuery_v3020").Returns(Gpu::Get().AwaitStream(stream, /*blocks=*/false));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return ApiCall("cudaStreamSynchronize_v3020").Returns(Gpu::Get().AwaitStream(stream, /*blocks=*/true));
}

cudaError_t cudaDeviceSynchronize() { return ApiCall("cudaDeviceSynchronize_v3020").Returns(Gpu::Get().AwaitDevice()); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const ApiCall call("cudaEventCreateWithFlags_v3020");
  *event = Gpu::Get().NewEvent();
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return ApiCall("cudaEventDestroy_v3020").Returns(cudaSuccess); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  const ApiCall call("cudaEventRecordWithFlags_v11010");
  Gpu::Get().Record(event, stream);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const ApiCall call("cudaStreamWaitEvent_v3020");
  Gpu::Get().WaitOnStream(stream, event);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return ApiCall("cudaEventQuery_v3020").Returns(Gpu::Get().AwaitEvent(event, /*blocks=*/false));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return ApiCall("cudaEventSynchronize_v3020").Returns(Gpu::Get().AwaitEvent(event, /*blocks=*/true));
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  *ms = static_cast<float>(Gpu::Get().TimeOf(end) - Gpu::Get().TimeOf(start)) / 1e6F;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) {
  return ApiCall("cudaThreadExchangeStreamCaptureMode_v10010").Returns(cudaSuccess);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const ApiCall call("cudaStreamBeginCapture_v10000");
  Gpu::Get().BeginCapture(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  const ApiCall call("cudaStreamIsCapturing_v10000");
  *pCaptureStatus = Gpu::Get().CaptureStatus(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t*, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, size_t*) {
  if (id_out != nullptr) *id_out = Gpu::Get().capture_id();
  return cudaStreamIsCapturing(stream, captureStatus_out);
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* pGraph) {
  ApiCall call("cudaStreamEndCapture_v10000");
  *pGraph = reinterpret_cast<cudaGraph_t>(Gpu::Get().EndCapture());
  return call.Returns(*pGraph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/, size_t* numNodes) {
  const auto is_work = [](const Graph::Step& step) { return step.work.has_value(); };
  *numNodes = static_cast<size_t>(std::ranges::count_if(reinterpret_cast<Graph*>(graph)->steps, is_work));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long) {
  const ApiCall call("cudaGraphInstantiateWithFlags_v11040");
  *pGraphExec = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  delete reinterpret_cast<Graph*>(graphExec);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  const ApiCall call("cudaGraphLaunch_v10000");
  Gpu::Get().Launch(*reinterpret_cast<Graph*>(graphExec), stream);
  return cudaSuccess;
}

}  // extern "C"
