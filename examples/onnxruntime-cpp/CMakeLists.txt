# Set CMAKE_PREFIX_PATH to the folder that holds ONNX Runtime's include/ and lib/.
cmake_minimum_required(VERSION 3.18)
project(flow LANGUAGES CXX)

# Each distribution of ONNX Runtime keeps its headers in a different subfolder.
find_path(ONNXRUNTIME_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)

add_executable(flow flow.cpp)
target_compile_features(flow PRIVATE cxx_std_17)
target_include_directories(flow SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE})
target_link_libraries(flow PRIVATE ${ONNXRUNTIME_LIBRARY})

# conda-forge's ONNX Runtime needs the C++ standard library that lies beside it, which may be newer than the system's.
get_filename_component(ONNXRUNTIME_FOLDER ${ONNXRUNTIME_LIBRARY} DIRECTORY)
target_link_directories(flow PRIVATE ${ONNXRUNTIME_FOLDER})
