// The names of the attributes with which a job names its container, and a node says whether it can run one.
#pragma once

#include "core/attributes/name.hpp"

namespace gangway::attr {

inline constexpr Text containerImage{"ContainerImage"};
inline constexpr Text containerImageFullPath{"ContainerImageFullPath"};
inline constexpr Text containerImageStamp{"ContainerImageStamp"};
inline constexpr Text containerTargetDir{"ContainerTargetDir"};
inline constexpr Text dockerImage{"DockerImage"};
inline constexpr Flag dockerOverrideEntrypoint{"DockerOverrideEntrypoint"};
inline constexpr Text singularityImage{"SingularityImage"};
inline constexpr Text singularityBind{"SingularityBind"};
inline constexpr Flag wantContainer{"WantContainer"};
inline constexpr Flag wantDocker{"WantDocker"};

}  // namespace gangway::attr

namespace gangway::node_attr {

inline constexpr attr::Flag hasContainer{"HasContainer"};
inline constexpr attr::Flag hasDocker{"HasDocker"};
inline constexpr attr::Flag hasDockerUrl{"HasDockerURL"};
inline constexpr attr::Flag hasSandboxImage{"HasSandboxImage"};
inline constexpr attr::Flag hasSif{"HasSIF"};
inline constexpr attr::Flag hasSingularity{"HasSingularity"};
inline constexpr attr::Text singularityVersion{"SingularityVersion"};
inline constexpr attr::Text containerNote{"ContainerNote"};

}  // namespace gangway::node_attr
