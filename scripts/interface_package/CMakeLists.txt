# scripts/interfaces.py builds a copy of this for each message package that has no wheel.
cmake_minimum_required(VERSION 3.20)
project(@PACKAGE@)

foreach(package ament_cmake rosidl_default_generators @DEPENDENCIES@)
  find_package(${package} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES @DEPENDENCIES@)
ament_package()
