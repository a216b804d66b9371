cmake_minimum_required(VERSION 3.20)
project(tf2_msgs C CXX)

foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
