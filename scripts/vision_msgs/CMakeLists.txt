# scripts/environment.py builds this, after writing msg/ from yolo_cr_ros/messages/vision_definitions.py.
cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
