// Helper invocations (uncovered or occluded pixels of a quad) run only to provide derivatives. If the view mode takes
// no derivatives they can return early, which saves their fetches and branches.

#include "view.glsl"

bool can_skip_helper_invocation() {
    return gl_HelperInvocation && VIEW != VIEW_WIREFRAME && VIEW != VIEW_LOD;
}
