// A Vulkan driver that is another driver, made worse. It stands below the validation layer, as real faults do.
//
//   TRIAL_DRIVER=FILE   the driver to forward to
//   TRIAL_FAIL=N        the Nth call that can run out of memory does; with TRIAL_AGAIN, so does every Nth
//   TRIAL_LOSE=N        the device is lost from the Nth submission or wait on
//   TRIAL_LEAST         limits and formats are the least that cuesta accepts: see docs/development.md
//   TRIAL_LOG=FILE      gets the name of each call that was made to fail
//
// Presentation and timestamps. RESULT is the number of a VkResult.
//   TRIAL_ACQUIRE="RESULT FIRST COUNT"   COUNT calls of vkAcquireNextImageKHR, from call FIRST on, return RESULT
//   TRIAL_PRESENT="RESULT FIRST COUNT"   the same for vkQueuePresentKHR
//   TRIAL_CREATE="RESULT FIRST COUNT"    the same for vkCreateSwapchainKHR
//   TRIAL_QUERY="RESULT FIRST COUNT"     the same for vkGetQueryPoolResults; with VK_SUCCESS, a timestamp is zero
//   TRIAL_NO_PRESENT                     the device is a discrete GPU that cannot present
//   TRIAL_NO_WAYLAND                     the driver lacks VK_KHR_wayland_surface
//   TRIAL_TRACE=FILE                     gets a line for each swapchain created and each image presented

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

static void append_line(const char *path_variable, const char *line) {
    if (!getenv(path_variable)) return;
    FILE *file = fopen(getenv(path_variable), "a");
    fprintf(file, "%s\n", line);
    fclose(file);
}

static bool is_due(const char *variable, unsigned long *count, const char *call) {
    unsigned long due = strtoul(getenv(variable) ? getenv(variable) : "0", NULL, 10);
    if (++*count != due) return false;
    if (getenv("TRIAL_AGAIN")) *count = 0;
    append_line("TRIAL_LOG", call);
    return true;
}

static VkResult runs_out(const char *call) {
    static unsigned long count;
    return is_due("TRIAL_FAIL", &count, call) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
}

static VkResult is_lost(const char *call) {
    static unsigned long count;
    static bool lost;
    lost = lost || is_due("TRIAL_LOSE", &count, call);
    return lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

// On 64-bit Linux each parameter of these calls travels in one register, so one signature serves them all.
typedef VkResult Call(void *, void *, void *, void *, void *, void *);
#define FAULTS(X) \
    X(runs_out, vkCreateDevice) X(runs_out, vkAllocateMemory) X(runs_out, vkMapMemory) X(runs_out, vkCreateBuffer) \
    X(runs_out, vkBindBufferMemory) X(runs_out, vkCreateImage) X(runs_out, vkBindImageMemory) \
    X(runs_out, vkCreateImageView) X(runs_out, vkCreateSampler) X(runs_out, vkCreateSemaphore) \
    X(runs_out, vkCreateQueryPool) X(runs_out, vkCreateCommandPool) X(runs_out, vkAllocateCommandBuffers) \
    X(runs_out, vkCreateDescriptorSetLayout) X(runs_out, vkCreatePipelineLayout) X(runs_out, vkCreateShaderModule) \
    X(runs_out, vkCreateComputePipelines) X(runs_out, vkCreateGraphicsPipelines) \
    X(is_lost, vkQueueSubmit2) X(is_lost, vkWaitSemaphores) X(is_lost, vkGetSemaphoreCounterValue)
#define DEFINE(fault, name) \
    static Call *real_##name; \
    static VkResult our_##name(void *a, void *b, void *c, void *d, void *e, void *f) { \
        VkResult result = fault(#name); \
        if (result != VK_SUCCESS && strstr(#name, "Pipelines")) *(VkPipeline *)f = VK_NULL_HANDLE; \
        return result != VK_SUCCESS ? result : real_##name(a, b, c, d, e, f); \
    }
FAULTS(DEFINE)

// Counts a call. Returns whether `variable` selects it, and if so sets `result`.
static bool inject_result(const char *variable, unsigned long *call_count, VkResult *result) {
    unsigned long first, count;
    int injected;
    ++*call_count;
    if (!getenv(variable) || sscanf(getenv(variable), "%d %lu %lu", &injected, &first, &count) != 3) return false;
    if (*call_count < first || *call_count >= first + count) return false;
    append_line("TRIAL_LOG", variable);
    *result = injected;
    return true;
}

// As on a real driver, these errors persist until the swapchain, or the surface, is replaced.
static bool is_out_of_date, is_surface_lost;

static VkResult get_swapchain_status(const char *variable, unsigned long *call_count) {
    VkResult result = VK_SUCCESS;
    inject_result(variable, call_count, &result);
    is_out_of_date |= result == VK_ERROR_OUT_OF_DATE_KHR;
    is_surface_lost |= result == VK_ERROR_SURFACE_LOST_KHR;
    return is_surface_lost ? VK_ERROR_SURFACE_LOST_KHR : is_out_of_date ? VK_ERROR_OUT_OF_DATE_KHR : result;
}

static PFN_vkDestroySurfaceKHR real_vkDestroySurfaceKHR;
static void our_vkDestroySurfaceKHR(VkInstance instance, VkSurfaceKHR surface, const VkAllocationCallbacks *allocator) {
    is_surface_lost = false;
    real_vkDestroySurfaceKHR(instance, surface, allocator);
}

static PFN_vkCreateSwapchainKHR real_vkCreateSwapchainKHR;
static VkResult our_vkCreateSwapchainKHR(VkDevice device, const VkSwapchainCreateInfoKHR *info,
                                         const VkAllocationCallbacks *allocator, VkSwapchainKHR *swapchain) {
    static unsigned long call_count;
    is_out_of_date = false;
    VkResult result = runs_out("vkCreateSwapchainKHR");
    if (result == VK_SUCCESS) result = get_swapchain_status("TRIAL_CREATE", &call_count);
    if (result != VK_SUCCESS) return result;
    append_line("TRIAL_TRACE", "swapchain");
    return real_vkCreateSwapchainKHR(device, info, allocator, swapchain);
}

static PFN_vkAcquireNextImageKHR real_vkAcquireNextImageKHR;
static VkResult our_vkAcquireNextImageKHR(VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout,
                                          VkSemaphore semaphore, VkFence fence, uint32_t *index) {
    static unsigned long call_count;
    VkResult status = is_lost("vkAcquireNextImageKHR");
    if (status == VK_SUCCESS) status = get_swapchain_status("TRIAL_ACQUIRE", &call_count);
    if (status != VK_SUCCESS && status != VK_SUBOPTIMAL_KHR) return status;
    VkResult result = real_vkAcquireNextImageKHR(device, swapchain, timeout, semaphore, fence, index);
    return result == VK_SUCCESS ? status : result;
}

static PFN_vkQueuePresentKHR real_vkQueuePresentKHR;
static VkResult our_vkQueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
    static unsigned long call_count;
    VkResult status = is_lost("vkQueuePresentKHR");
    if (status == VK_SUCCESS) status = get_swapchain_status("TRIAL_PRESENT", &call_count);
    if (status == VK_ERROR_OUT_OF_DATE_KHR || status == VK_ERROR_SURFACE_LOST_KHR) {
        // The specification: a present that is rejected with these still waits for its semaphores.
        VkSemaphoreSubmitInfo wait = {VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, .semaphore = info->pWaitSemaphores[0],
                                      .stageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
        VkSubmitInfo2 submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO_2, .waitSemaphoreInfoCount = 1, .pWaitSemaphoreInfos = &wait};
        ((PFN_vkQueueSubmit2)real_vkQueueSubmit2)(queue, 1, &submit, VK_NULL_HANDLE);
    }
    if (status != VK_SUCCESS && status != VK_SUBOPTIMAL_KHR) return status;
    VkResult result = real_vkQueuePresentKHR(queue, info);
    append_line("TRIAL_TRACE", "present");
    return result == VK_SUCCESS ? status : result;
}

static PFN_vkGetQueryPoolResults real_vkGetQueryPoolResults;
static VkResult our_vkGetQueryPoolResults(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                                          void *data, VkDeviceSize stride, VkQueryResultFlags flags) {
    static unsigned long call_count;
    VkResult result = real_vkGetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
    if (inject_result("TRIAL_QUERY", &call_count, &result) && result == VK_SUCCESS) memset(data, 0, stride);
    return result;
}

static PFN_vkGetPhysicalDeviceSurfaceSupportKHR real_vkGetPhysicalDeviceSurfaceSupportKHR;
static VkResult our_vkGetPhysicalDeviceSurfaceSupportKHR(VkPhysicalDevice device, uint32_t family, VkSurfaceKHR surface,
                                                         VkBool32 *is_supported) {
    VkResult result = real_vkGetPhysicalDeviceSurfaceSupportKHR(device, family, surface, is_supported);
    if (getenv("TRIAL_NO_PRESENT")) *is_supported = VK_FALSE;
    return result;
}

static PFN_vkEnumerateInstanceExtensionProperties real_vkEnumerateInstanceExtensionProperties;
static VkResult our_vkEnumerateInstanceExtensionProperties(const char *layer, uint32_t *count, VkExtensionProperties *list) {
    VkResult result = real_vkEnumerateInstanceExtensionProperties(layer, count, list);
    for (uint32_t index = 0; list && index < *count; index++) {
        if (!strcmp(list[index].extensionName, "VK_KHR_wayland_surface")) list[index] = list[--*count];
    }
    return result;
}

// The specification's "Required Limits" for Vulkan 1.3, but where noted.
static void lower_limits(VkPhysicalDeviceLimits *limits) {
    limits->maxImageDimension2D = limits->maxFramebufferWidth = limits->maxFramebufferHeight = 4096;
    limits->maxImageDimension3D = limits->maxImageArrayLayers = 256;
    limits->maxUniformBufferRange = 16384;
    limits->maxStorageBufferRange = 1 << 27;
    limits->maxPushConstantsSize = 128;
    limits->maxMemoryAllocationCount = 4096;
    limits->bufferImageGranularity = 131072;
    limits->maxPerStageDescriptorSamplers = limits->maxPerStageDescriptorSampledImages = 16;
    limits->maxPerStageDescriptorUniformBuffers = 12;
    limits->maxPerStageDescriptorStorageBuffers = 8; // 4 are guaranteed.
    limits->maxPerStageDescriptorStorageImages = 4;
    limits->maxVertexOutputComponents = limits->maxFragmentInputComponents = 64;
    limits->maxComputeSharedMemorySize = 16384;
    limits->maxComputeWorkGroupInvocations = 128;
    for (int axis = 0; axis < 3; axis++) {
        limits->maxComputeWorkGroupCount[axis] = 65535;
        limits->maxComputeWorkGroupSize[axis] = axis < 2 ? 128 : 64;
    }
    limits->maxDrawIndirectCount = 65535;
    limits->minUniformBufferOffsetAlignment = limits->minStorageBufferOffsetAlignment = 256;
    limits->minTexelOffset = limits->minTexelGatherOffset = -8;
    limits->maxTexelOffset = limits->maxTexelGatherOffset = 7;
}

// Its "Required Format Support", and after each `+` what src/gpu/adapter.rs asks for. Add a format here to use it.
static VkFormatFeatureFlags2 format_features(VkFormat format) {
#define HAS(feature) VK_FORMAT_FEATURE_2_##feature##_BIT
    const VkFormatFeatureFlags2 read = HAS(SAMPLED_IMAGE) | HAS(BLIT_SRC) | HAS(TRANSFER_SRC) | HAS(TRANSFER_DST),
        linear = HAS(SAMPLED_IMAGE_FILTER_LINEAR), drawn = HAS(COLOR_ATTACHMENT) | HAS(BLIT_DST),
        color = read | linear | drawn | HAS(COLOR_ATTACHMENT_BLEND), depth = HAS(DEPTH_STENCIL_ATTACHMENT),
        storage = HAS(STORAGE_IMAGE) | HAS(STORAGE_WRITE_WITHOUT_FORMAT), compare = HAS(SAMPLED_IMAGE_DEPTH_COMPARISON);
    switch (format) {
    case VK_FORMAT_R8G8B8A8_SRGB: case VK_FORMAT_B8G8R8A8_UNORM: return color;
    case VK_FORMAT_R8_UNORM: case VK_FORMAT_R8G8_UNORM: case VK_FORMAT_R8G8B8A8_UNORM: case VK_FORMAT_R16_SFLOAT:
    case VK_FORMAT_R16G16_SFLOAT: case VK_FORMAT_R16G16B16A16_SFLOAT: return color | storage;
    case VK_FORMAT_R32_UINT: case VK_FORMAT_R32G32_UINT: return read | drawn | storage;
    case VK_FORMAT_R32_SFLOAT: case VK_FORMAT_R32G32B32A32_SFLOAT: return (read | drawn | storage) + linear;
    case VK_FORMAT_B10G11R11_UFLOAT_PACK32: return (read | linear | storage) + HAS(COLOR_ATTACHMENT);
    case VK_FORMAT_D16_UNORM: return read | compare | depth;
    case VK_FORMAT_D32_SFLOAT: return (read | compare) + depth;
    default: return 0;
    }
}

static void override_properties(VkPhysicalDeviceProperties *properties) {
    if (getenv("TRIAL_LEAST")) lower_limits(&properties->limits);
    if (getenv("TRIAL_NO_PRESENT")) {
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
        strcpy(properties->deviceName, "Offscreen GPU");
    }
}

static PFN_vkGetPhysicalDeviceProperties real_vkGetPhysicalDeviceProperties;
static void our_vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    real_vkGetPhysicalDeviceProperties(device, properties);
    override_properties(properties);
}

static PFN_vkGetPhysicalDeviceProperties2 real_vkGetPhysicalDeviceProperties2;
static void our_vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    real_vkGetPhysicalDeviceProperties2(device, properties);
    override_properties(&properties->properties);
}

static PFN_vkGetPhysicalDeviceFormatProperties2 real_vkGetPhysicalDeviceFormatProperties2;
static void our_vkGetPhysicalDeviceFormatProperties2(VkPhysicalDevice device, VkFormat format, VkFormatProperties2 *out) {
    real_vkGetPhysicalDeviceFormatProperties2(device, format, out);
    out->formatProperties.optimalTilingFeatures &= format_features(format);
    for (VkBaseOutStructure *next = out->pNext; next; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3) {
            ((VkFormatProperties3 *)next)->optimalTilingFeatures &= format_features(format);
        }
    }
}

static PFN_vkVoidFunction wrap(const char *call, PFN_vkVoidFunction real);

static PFN_vkGetDeviceProcAddr real_vkGetDeviceProcAddr;
static PFN_vkVoidFunction our_vkGetDeviceProcAddr(VkDevice device, const char *call) {
    return wrap(call, real_vkGetDeviceProcAddr(device, call));
}

static PFN_vkVoidFunction wrap(const char *call, PFN_vkVoidFunction real) {
#define WRAP(fault, name) \
    if (real && !strcmp(call, #name)) return real_##name = (void *)real, (PFN_vkVoidFunction)our_##name;
    FAULTS(WRAP)
    WRAP(, vkGetDeviceProcAddr)
    WRAP(, vkDestroySurfaceKHR)
    WRAP(, vkCreateSwapchainKHR)
    WRAP(, vkAcquireNextImageKHR)
    WRAP(, vkQueuePresentKHR)
    WRAP(, vkGetQueryPoolResults)
    WRAP(, vkGetPhysicalDeviceSurfaceSupportKHR)
    WRAP(, vkGetPhysicalDeviceProperties)
    WRAP(, vkGetPhysicalDeviceProperties2)
    if (getenv("TRIAL_NO_WAYLAND")) WRAP(, vkEnumerateInstanceExtensionProperties)
    if (getenv("TRIAL_LEAST")) {
        WRAP(, vkGetPhysicalDeviceFormatProperties2)
    }
    return real;
}

static void *real_symbol(const char *name) {
    return dlsym(dlopen(getenv("TRIAL_DRIVER"), RTLD_NOW), name);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    *version = *version < 5 ? *version : 5; // Later ones need more entry points.
    return ((VkResult(*)(uint32_t *))real_symbol(__func__))(version);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *call) {
    return wrap(call, ((PFN_vkGetInstanceProcAddr)real_symbol(__func__))(instance, call));
}

PFN_vkVoidFunction vk_icdGetPhysicalDeviceProcAddr(VkInstance instance, const char *call) {
    return wrap(call, ((PFN_vkGetInstanceProcAddr)real_symbol(__func__))(instance, call));
}
