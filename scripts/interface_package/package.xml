<?xml version="1.0"?>
<package format="3">
  <name>@PACKAGE@</name>
  <version>0.0.0</version>
  <description>The types that yolo_cr_ros uses, for machines without the real package.</description>
  <maintainer email="maintainers@yolo-cr-ros.invalid">yolo_cr_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
