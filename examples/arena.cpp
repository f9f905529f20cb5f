// An arena that reports its blocks, so that heapprof sees who fills it, and not only its chunks.
// Usage: arena [REQUESTS]
//   render_page    takes the most, from an arena that ends with the request
//   open_session   the leak: it takes from the arena that lasts as long as the server
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <heapprof.h>
#include <memory_resource>
#include <thread>

class Arena : public std::pmr::memory_resource
{
  public:
    ~Arena() override
    {
        heapprof_pool_reset(this);
    }

  private:
    std::pmr::monotonic_buffer_resource chunks;

    void *do_allocate(std::size_t size, std::size_t alignment) override
    {
        void *block = chunks.allocate(size, alignment);
        heapprof_pool_alloc(this, block, size);
        return block;
    }

    // An allocator that reuses single blocks calls heapprof_pool_free(this, block) here.
    void do_deallocate(void *, std::size_t, std::size_t) override
    {
    }

    bool do_is_equal(const memory_resource &other) const noexcept override
    {
        return this == &other;
    }
};

__attribute__((noinline)) static void render_page(Arena &request)
{
    std::memset(request.allocate(100'000), ' ', 100'000);
}

__attribute__((noinline)) static void open_session(Arena &server)
{
    std::memset(server.allocate(30'000), 1, 30'000);
}

int main(int argc, char **argv)
{
    Arena server;
    for (int left = argc > 1 ? std::atoi(argv[1]) : 2000; left > 0; left--) {
        Arena request;
        render_page(request);
        open_session(server);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}
