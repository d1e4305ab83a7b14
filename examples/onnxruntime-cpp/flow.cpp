// Compute the optical flow between two images, with an exported ONNX file and ONNX Runtime alone.
//
//     flow MODEL.onnx FIRST.ppm SECOND.ppm OUT.flo

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

struct Image {
  int32_t height = 0;
  int32_t width = 0;
  std::vector<uint8_t> pixels;  // Row by row, as red, green, blue. OpenCV's images need COLOR_BGR2RGB.
};

// Read a binary 8-bit PPM file that has no comments, such as `ffmpeg -i in.png out.ppm` writes.
Image read_ppm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Image image;
  std::string magic;
  int largest = 0;
  file >> magic >> image.width >> image.height >> largest;
  if (!file || magic != "P6" || largest != 255 || image.width < 1 || image.height < 1) {
    throw std::runtime_error(path + " is missing, or is not a binary 8-bit PPM file without comments");
  }
  file.ignore();  // One space or newline ends the header.
  image.pixels.resize(size_t{3} * image.height * image.width);
  if (!file.read(reinterpret_cast<char*>(image.pixels.data()), image.pixels.size())) {
    throw std::runtime_error(path + " is cut short");
  }
  return image;
}

// Write (right, down) pairs in Middlebury's .flo format. This assumes a little-endian CPU.
void write_flo(const std::string& path, const float* flow, int32_t height, int32_t width) {
  std::ofstream file(path, std::ios::binary);
  file << "PIEH";
  file.write(reinterpret_cast<const char*>(&width), sizeof width);
  file.write(reinterpret_cast<const char*>(&height), sizeof height);
  file.write(reinterpret_cast<const char*>(flow), sizeof(float) * 2 * height * width);
  if (!file.flush()) throw std::runtime_error(path + " could not be written");
}

// Wrap an image as a batch of one, without copying it. The model normalises the pixels itself.
Ort::Value as_tensor(Image& image) {
  const std::array<int64_t, 4> shape{1, image.height, image.width, 3};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(memory, image.pixels.data(), image.pixels.size(), shape.data(), shape.size());
}

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("give MODEL.onnx FIRST.ppm SECOND.ppm OUT.flo");
  Image first = read_ppm(argv[2]);
  Image second = read_ppm(argv[3]);
  if (first.height != second.height || first.width != second.width) {
    throw std::runtime_error("the two images must have the same size");
  }

  // Starting a session is slow, so for a video, keep one for all the frames.
  Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::Session session(environment, std::filesystem::path(argv[1]).c_str(), Ort::SessionOptions());

  const char* input_names[] = {"frame1", "frame2"};
  const char* output_names[] = {"flow"};
  const Ort::Value inputs[] = {as_tensor(first), as_tensor(second)};
  const auto outputs = session.Run(Ort::RunOptions(), input_names, inputs, 2, output_names, 1);

  // The flow is [1, height, width, 2], in pixels.
  write_flo(argv[4], outputs[0].GetTensorData<float>(), first.height, first.width);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
